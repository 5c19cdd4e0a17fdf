// libtorch's header for the transforms. Ours is light enough to bring everything.
#pragma once

#include <torch/torch.h>
