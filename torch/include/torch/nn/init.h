// libtorch's header for the initialisers. Ours is light enough to bring everything.
#pragma once

#include <torch/torch.h>
