// libtorch's header for the samplers. Ours is light enough to bring everything.
#pragma once

#include <torch/torch.h>
