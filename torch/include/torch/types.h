// Lets a program written for libtorch use spoolgrad under libtorch's names. This header is on the
// include path only of programs that link to the target spoolgrad::torch.
#pragma once

#include <torch/detail/context.h>
#include <torch/detail/dispatch.h>
#include <torch/detail/halves.h>
#include <torch/detail/helpers.h>
#include <torch/detail/macros.h>
#include <torch/detail/parallel.h>
#include <torch/detail/printing.h>
