#include <spoolgrad/autograd/grad_mode.h>

#include <utility>

#include "autograd/src/engine/recording.h"

namespace spoolgrad {
namespace {
constinit thread_local bool inferring = false;
}  // namespace

constinit thread_local bool detail::is_recording = true;

bool GradMode::is_enabled() { return detail::is_recording; }
void GradMode::set_enabled(bool enabled) { detail::is_recording = enabled; }

InferenceMode::InferenceMode(bool enabled)
    : AutoGradMode(!enabled), was_inference_(std::exchange(inferring, enabled)) {}
InferenceMode::~InferenceMode() { inferring = was_inference_; }
bool InferenceMode::is_enabled() { return inferring; }

}  // namespace spoolgrad
