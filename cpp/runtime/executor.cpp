#include "runtime/executor.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/cpu_quota.hpp"

#ifdef __linux__
#include <sched.h>
#endif

namespace ols {

bool TaskQueue::wait_for_turn(Index task) const {
  constexpr int kYieldsBeforeSleep = 2000;
  for (int tries = 0; turn_ != task; ++tries) {
    if (stopped_) return false;
    if (tries < kYieldsBeforeSleep) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }
  return true;
}

void TaskQueue::abandon(std::exception_ptr reason) {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = std::move(reason);
  stopped_ = true;
}

void TaskQueue::rethrow() const {
  if (failure_) std::rethrow_exception(failure_);
}

int default_threads() {
  long count = 0;
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) count = CPU_COUNT(&allowed);
#endif
  if (count == 0) count = std::thread::hardware_concurrency();
  static const long kQuota = cpu_quota("/");
  if (kQuota > 0) count = std::min(count, kQuota);
  if (const char* text = std::getenv("OMP_NUM_THREADS")) {  // NOLINT(concurrency-mt-unsafe)
    const long cap = std::strtol(text, nullptr, 10);
    if (cap > 0) count = std::min(count, cap);
  }
  return static_cast<int>(std::max(count, 1L));
}

int Executor::threads_for(Index tasks, double cycles) const {
  // A thread must have more to do than it costs to start.
  constexpr double kCyclesPerThread = 3e5;
  const double useful = std::min(static_cast<double>(tasks), cycles / kCyclesPerThread);
  if (useful < 2) return 1;
  return static_cast<int>(std::min<double>(useful, threads_ > 0 ? threads_ : default_threads()));
}

void Executor::spawn(TaskQueue& queue, int threads, const std::function<void(bool)>& body) {
  const auto guarded = [&](bool on_caller) {
    try {
      body(on_caller);
    } catch (...) {
      queue.abandon(std::current_exception());
    }
  };
  std::vector<std::thread> helpers;
  helpers.reserve(threads - 1);
  for (int i = 1; i < threads; ++i) {
    try {
      helpers.emplace_back(guarded, false);
    } catch (const std::exception&) {
      break;  // Fewer threads give the same answer.
    }
  }
  guarded(true);
  for (auto& helper : helpers) helper.join();
  queue.rethrow();
}

}  // namespace ols
