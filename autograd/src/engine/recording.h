#pragma once

namespace spoolgrad::detail {

/// What GradMode reads and sets. Every operation asks, so the engine reads it with no call.
extern constinit thread_local bool is_recording;

}  // namespace spoolgrad::detail
