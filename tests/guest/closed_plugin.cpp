// A plugin that starts worker threads. unloading.cpp loads it.
#include <spoolgrad/core/process.h>
#include <spoolgrad/ops/creation.h>

extern "C" bool guest_multiply() {
  spoolgrad::set_num_threads(2);
  const spoolgrad::Tensor x = spoolgrad::ones({300, 300});
  return x.matmul(x).eq(300).all().item<bool>();
}
