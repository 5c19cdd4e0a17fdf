#include "core/src/observer.h"

#include <mutex>
#include <utility>
#include <vector>

#include "core/src/launch.h"

namespace spoolgrad::detail {
namespace {

struct Chain {
  Observer* latest = nullptr;
  int unobserved_scopes = 0;
  int inner_scopes = 0;
};
constinit thread_local Chain chain;

}  // namespace

std::atomic<int> observer_count{0};

Observer::Observer()
    : older_(std::exchange(chain.latest, this)), unobserved_scopes_(chain.unobserved_scopes) {
  ++observer_count;
}

// It need not be the latest: a profiler may stop while a later observer lives on.
Observer::~Observer() {
  --observer_count;
  link_to(*this) = older_;
}

Observer*& Observer::link_to(const Observer& observer) {
  Observer** link = &chain.latest;
  while (*link != nullptr && *link != &observer) link = &(*link)->older_;
  return *link;
}

Observer* Observer::listening_from(Observer* observer) {
  while (observer != nullptr &&
         (observer->is_silenced_ || observer->unobserved_scopes_ < chain.unobserved_scopes)) {
    observer = observer->older_;
  }
  return observer;
}

Observer* Observer::first() { return listening_from(chain.latest); }
Observer* Observer::next() const { return listening_from(older_); }
bool Observer::is_on_this_thread() const { return link_to(*this) != nullptr; }

void Observer::proceed(const KernelCall& call) const {
  Observer* older = next();
  older ? older->on_launch(call) : call.run();
}

void Observer::dismiss(std::unique_ptr<Observer> observer) {
  if (!observer || observer->is_on_this_thread()) return;
  static std::mutex mutex;
  static auto* silenced = new std::vector<std::unique_ptr<Observer>>;
  const std::lock_guard lock(mutex);
  silenced->emplace_back(std::move(observer))->silence();
}

void notify_death(const Storage& storage) noexcept {
  for (Observer* each = chain.latest; each; each = each->older_) each->on_death(storage);
}

Unobserved::Unobserved() { ++chain.unobserved_scopes; }
Unobserved::~Unobserved() { --chain.unobserved_scopes; }

InnerSteps::InnerSteps() { ++chain.inner_scopes; }
InnerSteps::~InnerSteps() { --chain.inner_scopes; }
bool InnerSteps::are_running() { return chain.inner_scopes > 0; }

}  // namespace spoolgrad::detail
