// libtorch's header for the datasets. Ours is light enough to bring everything.
#pragma once

#include <torch/torch.h>
