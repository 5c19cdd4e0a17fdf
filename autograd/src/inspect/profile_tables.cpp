#include <spoolgrad/core/ordered_dict.h>

#include <algorithm>
#include <iomanip>
#include <ostream>
#include <set>
#include <unordered_map>

#include "autograd/src/inspect/profile.h"
#include "core/src/text_table.h"

namespace spoolgrad {
namespace detail {
namespace {

using ProfileRows = OrderedDict<std::string, ProfileRow>;

ProfileRow& row_named(ProfileRows& rows, const std::string& name) {
  return rows.contains(name) ? rows[name] : rows.insert(name, {name});
}

void charge(ProfileRow& row, const ProfileEvent& event) {
  (event.is_backward ? row.backward_seconds : row.forward_seconds) += event.end - event.start;
  row.bytes += event.bytes;
}

double total_seconds(const ProfileRow& row) { return row.forward_seconds + row.backward_seconds; }

// The modules that a call is a part of: its callers, and those in which any of them is registered.
std::set<std::string> modules_around(const Scope* call) {
  std::set<std::string> paths{""};
  for (; call != nullptr; call = call->outer.get()) {
    const std::string path = path_of(call);
    for (size_t dot = path.find('.'); dot != std::string::npos; dot = path.find('.', dot + 1)) {
      paths.insert(path.substr(0, dot));
    }
    paths.insert(path);
  }
  return paths;
}

std::string format_seconds(double seconds) {
  const auto in = [&](double unit, const char* name) {
    return str(std::fixed, std::setprecision(1), seconds / unit, ' ', name);
  };
  return seconds >= 1 ? in(1, "s") : seconds >= 1e-3 ? in(1e-3, "ms") : in(1e-6, "us");
}

TextTable table_of(const char* title, const std::vector<ProfileRow>& rows, double whole) {
  constexpr auto kRight = TextTable::kRight;
  TextTable table({{title},
                   {"calls", kRight},
                   {"forward", kRight},
                   {"backward", kRight},
                   {"share", kRight},
                   {"memory", kRight}});
  const auto time = [](double seconds) { return seconds > 0 ? format_seconds(seconds) : ""; };
  for (const ProfileRow& row : rows) {
    const int64_t calls = row.calls > 0 ? row.calls : row.backward_calls;
    const double share = whole > 0 ? 100 * total_seconds(row) / whole : 0;
    table.add_row({row.name.empty() ? kOutermostModule : row.name, calls > 0 ? str(calls) : "",
                   time(row.forward_seconds), time(row.backward_seconds),
                   str(std::fixed, std::setprecision(1), share, '%'),
                   row.bytes > 0 ? format_bytes(row.bytes) : ""});
  }
  return table;
}

}  // namespace

std::vector<ProfileRow> rows_by_operation(const Profile& profile) {
  ProfileRows rows;
  for (const ProfileEvent& event : profile.events) {
    ProfileRow& row = row_named(rows, event.name);
    if (!event.is_resumed) ++(event.is_backward ? row.backward_calls : row.calls);
    charge(row, event);
  }
  std::vector<ProfileRow> sorted = rows.values();
  std::ranges::stable_sort(sorted, std::greater(), total_seconds);
  return sorted;
}

std::vector<ProfileRow> rows_by_module(const Profile& profile) {
  ProfileRows rows;
  std::unordered_map<const Scope*, std::set<std::string>> modules;
  std::set<std::pair<const Scope*, bool>> counted;
  for (const ProfileEvent& event : profile.events) {
    if (!event.call) continue;
    const auto [around, is_new] = modules.try_emplace(event.call.get());
    if (is_new) around->second = modules_around(event.call.get());
    for (const std::string& path : around->second) charge(row_named(rows, path), event);

    for (const Scope* call = event.call.get(); call != nullptr; call = call->outer.get()) {
      if (!counted.emplace(call, event.is_backward).second) break;
      // An unregistered module has its caller's path, but must not count as a call of its caller.
      const std::string path = path_of(call);
      if (call->outer && path == path_of(call->outer.get())) continue;
      ++(event.is_backward ? rows[path].backward_calls : rows[path].calls);
    }
  }
  return rows.values();
}

}  // namespace detail

std::ostream& operator<<(std::ostream& out, const Profiler& profiler) {
  const double elapsed = profiler.seconds();
  const std::vector<ProfileRow> operations = profiler.by_operation();
  const std::vector<ProfileRow> modules = profiler.by_module();
  double whole = 0;
  for (const ProfileRow& row : operations) whole += detail::total_seconds(row);

  out << detail::table_of("operation", operations, whole);
  if (!modules.empty()) out << '\n' << detail::table_of("module", modules, whole) << '\n';
  return out << detail::format_seconds(whole) << " in operations, of "
             << detail::format_seconds(elapsed) << " in all; at most "
             << detail::format_bytes(profiler.peak_bytes()) << " in new tensors\n";
}

}  // namespace spoolgrad
