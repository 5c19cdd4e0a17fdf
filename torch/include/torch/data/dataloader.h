// libtorch's header for the loader. Ours is light enough to bring everything.
#pragma once

#include <torch/torch.h>
