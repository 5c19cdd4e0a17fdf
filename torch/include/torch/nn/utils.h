// libtorch's header for nn::utils. Ours is light enough to bring everything.
#pragma once

#include <torch/torch.h>
