// libtorch's header for the whole API. Ours is light enough to bring everything.
#pragma once

#include <torch/torch.h>
