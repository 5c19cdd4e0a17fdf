// libtorch's header for Module. Ours is light enough to bring everything.
#pragma once

#include <torch/torch.h>
