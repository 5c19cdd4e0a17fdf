#pragma once

// The whole API, but for the Eigen interop of <spoolgrad/eigen/eigen.h>.

#if __cplusplus < 202002L
#error "spoolgrad needs C++20: compile with -std=c++20"
#endif

#include <spoolgrad/autograd/anomaly_mode.h>
#include <spoolgrad/autograd/backward.h>
#include <spoolgrad/autograd/capture.h>
#include <spoolgrad/autograd/checkpoint.h>
#include <spoolgrad/autograd/function.h>
#include <spoolgrad/autograd/functional.h>
#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/autograd/gradcheck.h>
#include <spoolgrad/autograd/node.h>
#include <spoolgrad/autograd/profiler.h>
#include <spoolgrad/autograd/tape.h>
#include <spoolgrad/core/autocast.h>
#include <spoolgrad/core/cuda.h>
#include <spoolgrad/core/expanding_array.h>
#include <spoolgrad/core/generator.h>
#include <spoolgrad/core/ordered_dict.h>
#include <spoolgrad/core/print.h>
#include <spoolgrad/core/process.h>
#include <spoolgrad/core/tensor.h>
#include <spoolgrad/extra.h>
#include <spoolgrad/nn/nn.h>
#include <spoolgrad/ops/activation.h>
#include <spoolgrad/ops/attention.h>
#include <spoolgrad/ops/binary.h>
#include <spoolgrad/ops/compare.h>
#include <spoolgrad/ops/convolution.h>
#include <spoolgrad/ops/copy.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/distance.h>
#include <spoolgrad/ops/dropout.h>
#include <spoolgrad/ops/einsum.h>
#include <spoolgrad/ops/embedding.h>
#include <spoolgrad/ops/indexing.h>
#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/linalg.h>
#include <spoolgrad/ops/loss.h>
#include <spoolgrad/ops/matrix.h>
#include <spoolgrad/ops/norm.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/pointwise_loss.h>
#include <spoolgrad/ops/pooling.h>
#include <spoolgrad/ops/random.h>
#include <spoolgrad/ops/reduce.h>
#include <spoolgrad/ops/resize.h>
#include <spoolgrad/ops/softmax.h>
#include <spoolgrad/ops/sort.h>
#include <spoolgrad/ops/ternary.h>
#include <spoolgrad/ops/unary.h>
#include <spoolgrad/ops/views.h>
