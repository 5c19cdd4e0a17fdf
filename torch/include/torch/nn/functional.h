// libtorch's header for the functional forms. Ours is light enough to bring everything.
#pragma once

#include <torch/torch.h>
