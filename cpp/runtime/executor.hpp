// Threads that live within one call, so that forking is safe and nothing spins afterwards.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <mutex>

#include "numeric/index.hpp"

namespace ols {

// Hands out tasks 0, 1, 2... and lets their results be committed in that same order.
class TaskQueue {
 public:
  explicit TaskQueue(Index count) : count_(count) {}

  bool take(Index& task) { return !stopped_ && (task = next_++) < count_; }
  // False if the work was abandoned meanwhile.
  [[nodiscard]] bool wait_for_turn(Index task) const;
  void end_turn() { ++turn_; }
  void abandon(std::exception_ptr reason);
  void rethrow() const;

 private:
  Index count_;
  std::atomic<Index> next_ = 0;
  std::atomic<Index> turn_ = 0;
  std::atomic<bool> stopped_ = false;
  std::mutex mutex_;
  std::exception_ptr failure_;
};

// The processors that this process may use, capped by OMP_NUM_THREADS.
int default_threads();

class Executor {
 public:
  // Called between tasks on the caller's thread. It cancels the work by throwing.
  using Poll = void (*)();

  // Zero threads means `default_threads()`.
  explicit Executor(int threads = 0, Poll check = nullptr) : threads_(threads), poll_(check) {}

  // Each thread makes one worker. `worker.run(task)` calls overlap; `worker.commit()` calls
  // follow in task order, so neither sums nor the first error depend on the thread count.
  // `cycles` is a rough cost of the whole job.
  template <class MakeWorker>
  void run_in_order(Index tasks, double cycles, const MakeWorker& make_worker) const {
    TaskQueue queue(tasks);
    launch(queue, tasks, cycles, [&](bool on_caller) {
      auto worker = make_worker();
      for (Index task = 0; queue.take(task);) {
        try {
          worker.run(task);
        } catch (...) {
          if (!queue.wait_for_turn(task)) return;
          throw;
        }
        if (!queue.wait_for_turn(task)) return;
        worker.commit();
        queue.end_turn();
        if (on_caller && tasks > 1) poll();
      }
    });
  }

  // For tasks that write to places of their own.
  template <class Run>
  void for_each(Index tasks, double cycles, const Run& run) const {
    TaskQueue queue(tasks);
    launch(queue, tasks, cycles, [&](bool on_caller) {
      for (Index task = 0; queue.take(task);) {
        run(task);
        if (on_caller && tasks > 1) poll();
      }
    });
  }

 private:
  template <class Body>
  void launch(TaskQueue& queue, Index tasks, double cycles, const Body& body) const {
    const int threads = threads_for(tasks, cycles);
    if (threads == 1) {
      body(true);
    } else {
      spawn(queue, threads, body);
    }
  }

  void poll() const {
    if (poll_ != nullptr) poll_();
  }
  [[nodiscard]] int threads_for(Index tasks, double cycles) const;
  static void spawn(TaskQueue& queue, int threads, const std::function<void(bool)>& body);

  int threads_;
  Poll poll_;
};

}  // namespace ols
