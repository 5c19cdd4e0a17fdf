// libtorch's header for Example. Ours is light enough to bring everything.
#pragma once

#include <torch/torch.h>
