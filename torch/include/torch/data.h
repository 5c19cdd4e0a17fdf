// libtorch's header for datasets and loaders. Ours is light enough to bring everything.
#pragma once

#include <torch/torch.h>
