// libtorch's header for save and load. Ours is light enough to bring everything.
#pragma once

#include <torch/torch.h>
