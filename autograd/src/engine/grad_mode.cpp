#include <spoolgrad/autograd/grad_mode.h>

#include <utility>

namespace spoolgrad {
namespace {
constinit thread_local bool recording = true;
constinit thread_local bool inferring = false;
}  // namespace

bool GradMode::is_enabled() { return recording; }
void GradMode::set_enabled(bool enabled) { recording = enabled; }

InferenceMode::InferenceMode(bool enabled)
    : AutoGradMode(!enabled), was_inference_(std::exchange(inferring, enabled)) {}
InferenceMode::~InferenceMode() { inferring = was_inference_; }
bool InferenceMode::is_enabled() { return inferring; }

}  // namespace spoolgrad
