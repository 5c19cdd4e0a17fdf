#include "core/src/recording.h"

#include <utility>

namespace spoolgrad::detail {

std::atomic<int> watching_scopes{0};
constinit thread_local Recording* thread_recording = nullptr;

RecordingScope::RecordingScope(Recording* listener)
    : outer_(std::exchange(thread_recording, listener)) {
  ++watching_scopes;
}

RecordingScope::~RecordingScope() {
  --watching_scopes;
  thread_recording = outer_;
}

void report_use(TensorImpl& tensor) {
  if (thread_recording != nullptr) thread_recording->on_tensor_use(tensor);
}

}  // namespace spoolgrad::detail
