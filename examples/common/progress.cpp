#include "common/progress.h"

#include <cstdio>
#include <string>

#include "core/src/system_file.h"

namespace examples {
namespace {

constexpr int64_t kBarWidth = 30;
constexpr std::chrono::milliseconds kRedrawInterval(30);
// Spaces, since the older console of Windows would print an escape sequence as it is.
void wipe_line() { std::printf("\r%78s\r", ""); }

}  // namespace

Progress::Progress(int epoch, int epochs, int64_t steps, Curve& curve)
    : epoch_(epoch),
      epochs_(epochs),
      steps_(steps),
      curve_(curve),
      on_terminal_(isatty(fileno(stdout)) != 0) {}

Progress::~Progress() {
  if (!on_terminal_ || done_ >= steps_) return;
  wipe_line();
  std::fflush(stdout);
}

void Progress::step(double loss) {
  curve_.add(loss);
  ++done_;
  loss_sum_ += loss;
  if (done_ == steps_ || (on_terminal_ && Clock::now() - drawn_ >= kRedrawInterval)) print_line();
}

void Progress::print_line() {
  drawn_ = Clock::now();
  const std::string last_epoch = std::to_string(epochs_);
  if (on_terminal_) wipe_line();
  std::printf("epoch %*d/%s  ", static_cast<int>(last_epoch.size()), epoch_ + 1,
              last_epoch.c_str());
  if (on_terminal_) {
    std::string bar(kBarWidth * done_ / steps_, '#');
    bar.resize(kBarWidth, '.');
    std::printf("[%s]  ", bar.c_str());
  }
  const std::chrono::duration<double, std::milli> elapsed = drawn_ - started_;
  std::printf("%s %.4f  %.1f ms%s", curve_.measure().c_str(),
              loss_sum_ / static_cast<double>(done_), elapsed.count(), done_ == steps_ ? "\n" : "");
  std::fflush(stdout);
}

}  // namespace examples
