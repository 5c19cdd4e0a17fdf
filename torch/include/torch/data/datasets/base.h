// libtorch's header for Dataset. Ours is light enough to bring everything.
#pragma once

#include <torch/torch.h>
