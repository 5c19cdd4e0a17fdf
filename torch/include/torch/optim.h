// libtorch's header for optimizers. Ours is light enough to bring everything.
#pragma once

#include <torch/torch.h>
