#include <spoolgrad/autograd/grad_mode.h>

#include <utility>

namespace spoolgrad {
namespace {
constinit thread_local bool inferring = false;
}  // namespace

constinit thread_local bool detail::is_recording = true;

InferenceMode::InferenceMode(bool enabled)
    : AutoGradMode(!enabled), was_inference_(std::exchange(inferring, enabled)) {}
InferenceMode::~InferenceMode() { inferring = was_inference_; }
bool InferenceMode::is_enabled() { return inferring; }

}  // namespace spoolgrad
