// libtorch's header for the cuda namespace. Ours is light enough to bring everything.
#pragma once

#include <torch/torch.h>
