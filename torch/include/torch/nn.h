// libtorch's header for modules. Ours is light enough to bring everything.
#pragma once

#include <torch/torch.h>
