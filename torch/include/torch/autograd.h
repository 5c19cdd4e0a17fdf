// libtorch's header for autograd alone. Ours is light enough to bring everything.
#pragma once

#include <torch/torch.h>
