// libtorch's header for MNIST. Ours is light enough to bring everything.
#pragma once

#include <torch/torch.h>
