#include <algorithm>
#include <nlohmann/json.hpp>

#include "autograd/src/inspect/profile.h"
#include "core/src/output_file.h"

// The Trace Event Format: a span for each event, one around them for each call of a module, and a
// counter for the memory.

namespace spoolgrad::detail {
namespace {

class ChromeTrace {
 public:
  explicit ChromeTrace(const std::string& path) : file_("write_chrome_trace", path) {
    file_.write(R"({"traceEvents": [)");
  }

  void add(const ProfileEvent& event) {
    enter_modules_of(event);
    write({{"ph", "B"}, {"name", event.name}, {"cat", category_of(event)}}, event.start);
    write({{"ph", "E"}, {"args", {{"bytes", event.bytes}}}}, event.end);
    write({{"ph", "C"}, {"name", "memory"}, {"args", {{"bytes", event.bytes_alive}}}}, event.end);
    previous_ = &event;
  }

  void finish() {
    leave_modules(0);
    file_.write("\n]}\n");
    file_.commit();
  }

 private:
  static const char* category_of(const ProfileEvent& event) {
    return event.is_backward ? "backward" : "forward";
  }

  void enter_modules_of(const ProfileEvent& event) {
    std::vector<const Scope*> calls;
    for (const Scope* call = event.call.get(); call != nullptr; call = call->outer.get()) {
      calls.insert(calls.begin(), call);
    }
    const bool turns = previous_ != nullptr && previous_->is_backward != event.is_backward;
    leave_modules(turns ? 0 : std::ranges::mismatch(open_, calls).in1 - open_.begin());
    while (open_.size() < calls.size()) {
      const std::string path = path_of(open_.emplace_back(calls[open_.size()]));
      write({{"ph", "B"},
             {"name", path.empty() ? kOutermostModule : path},
             {"cat", std::string("module,") + category_of(event)}},
            event.start);
    }
  }

  void leave_modules(size_t kept) {
    for (; open_.size() > kept; open_.pop_back()) write({{"ph", "E"}}, previous_->end);
  }

  void write(nlohmann::json record, double seconds) {
    record["ts"] = seconds * 1e6;
    record["pid"] = record["tid"] = 1;
    file_.write(std::exchange(is_first_, false) ? "\n" : ",\n");
    file_.write(record.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  }

  OutputFile file_;
  bool is_first_ = true;
  const ProfileEvent* previous_ = nullptr;
  std::vector<const Scope*> open_;
};

}  // namespace

void write_chrome_trace(const Profile& profile, const std::string& path) {
  ChromeTrace trace(path);
  for (const ProfileEvent& event : profile.events) trace.add(event);
  trace.finish();
}

}  // namespace spoolgrad::detail
