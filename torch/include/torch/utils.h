// libtorch's header for NoGradGuard and manual_seed. Ours is light enough to bring everything.
#pragma once

#include <torch/torch.h>
