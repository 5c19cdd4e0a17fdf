#include "ops/src/cpu/convolution/blocks.h"

#include "core/src/parallel.h"

namespace spoolgrad::cpu {

template <class T>
void Correlated<T>::write(const Box& pixels, int64_t first_channel, int64_t channels,
                          Matrix<const T> sums, int64_t image_pitch, int64_t row_pitch) const {
  const T* shifts = bias != nullptr ? bias + first_channel : nullptr;
  for_each_pixel_run(pixels, features, first_channel, image_pitch, row_pitch,
                     [&](int64_t offset, Matrix<T> to, int64_t count) {
                       place(sums.from(0, offset), channels, count, shifts, to);
                     });
  for (int64_t n = 0; epilogue != nullptr && n < pixels.sizes[0]; ++n) {
    epilogue->note_written(pixels.first[0] + n, channels * pixels.sizes[1] * pixels.sizes[2]);
  }
}

template <class T>
void pack_panel(const Planes<const T>& weight, const Box& taps, int64_t outputs,
                const Matrix<T>& panel) {
  const auto [output_stride, input_stride, row_stride, column_stride] = weight.strides;
  const auto [inputs, rows, columns] = taps.sizes;
  const T* corner = weight.at(0, taps.first[0], taps.first[1], taps.first[2]);
  if (column_stride == 1 && row_stride == columns && input_stride == rows * columns) {
    return pack<T>({corner, 1, output_stride}, taps.volume(), outputs, panel);
  }
  const int64_t rows_at_once = row_stride == columns * column_stride ? rows : 1;
  for (int64_t i = 0; i < inputs; ++i) {
    for (int64_t y = 0; y < rows; y += rows_at_once) {
      pack<T>({corner + i * input_stride + y * row_stride, column_stride, output_stride},
              rows_at_once * columns, outputs, panel.from((i * rows + y) * columns, 0));
    }
  }
}

template <class T>
void add_slices(const kernels::Convolution& shape, int64_t slices, const T* scratch, T* weight) {
  if (slices == 1) return;
  const int64_t size = weight_size(shape);
  detail::parallel_for(size, 2 * slices, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; i += kLanes<T>) {
      Vec<T> sum = 0;
      for (int64_t s = 0; s < slices; ++s) sum += load_lanes(scratch + s * size + i, end - i);
      store_lanes(sum, weight + i, end - i);
    }
  });
}

#define SPOOLGRAD_INSTANTIATE(T)                                                           \
  template struct Correlated<T>;                                                           \
  template void pack_panel(const Planes<const T>&, const Box&, int64_t, const Matrix<T>&); \
  template void add_slices(const kernels::Convolution&, int64_t, const T*, T*)
SPOOLGRAD_INSTANTIATE(float);
SPOOLGRAD_INSTANTIATE(double);
#undef SPOOLGRAD_INSTANTIATE

}  // namespace spoolgrad::cpu
