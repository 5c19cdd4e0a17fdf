#pragma once

#include <spoolgrad/core/scalar.h>
#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace spoolgrad {

/// Writes curves for TensorBoard. Each point is in the file when add_scalar returns, so a run that
/// is killed loses none. Threads may share a writer.
///
///     SummaryWriter writer("runs/first");
///     writer.add_scalar("loss", loss, step);
class SummaryWriter {
 public:
  /// Makes the folder if need be, and a new file in it. Files that are there stay as they are.
  explicit SummaryWriter(const std::string& log_dir);
  SummaryWriter(SummaryWriter&& other) noexcept;
  SummaryWriter& operator=(SummaryWriter&& other) noexcept;
  ~SummaryWriter();

  /// Adds a point to the curve named `tag`. The value is stored as a float32.
  void add_scalar(std::string_view tag, const Scalar& value, int64_t global_step);
  /// The same for a tensor of one element, on any device.
  void add_scalar(std::string_view tag, const Tensor& value, int64_t global_step);

  /// Waits until the points are on the disk, where they survive a power cut too.
  void flush();
  /// Flushes and closes the file. Nothing can be added afterwards.
  void close();

 private:
  class File;
  File& file(const char* operation) const;

  std::unique_ptr<File> file_;
};

}  // namespace spoolgrad
