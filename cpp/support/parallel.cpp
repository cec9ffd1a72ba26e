#include "support/parallel.hpp"

#include <omp.h>

#include <atomic>
#include <exception>

#ifdef __linux__
#include <pthread.h>
#endif

namespace akic {

void Poller::operator()() {
  // Polling takes a lock in the host, so it is not done after every small task.
  constexpr std::chrono::milliseconds kInterval{20};
  if (!poll_ || Clock::now() - last_ < kInterval) return;
  poll_();
  last_ = Clock::now();
}

void parallel_for(const Workers& workers, Index count, const std::function<void(Index, int)>& task,
                  const std::function<void(int)>& merge) {
  Poller poll(workers.poll);
  std::atomic<bool> failed = false;
  std::exception_ptr error;
  const auto attempt = [&](const auto& step) {
    try {
      if (!failed) step();
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  };
  const auto run = [&](Index i, int thread) {
    attempt([&] {
      if (thread == 0) poll();
      task(i, thread);
    });
  };

  const int threads = static_cast<int>(std::min<Index>(workers.threads, count));
  if (threads <= 1) {
    for (Index i = 0; i < count; ++i) {
      run(i, 0);
      if (merge) attempt([&] { merge(0); });
    }
  } else if (merge) {
#pragma omp parallel for ordered schedule(dynamic) num_threads(threads)
    for (Index i = 0; i < count; ++i) {
      run(i, omp_get_thread_num());
#pragma omp ordered
      attempt([&] { merge(omp_get_thread_num()); });
    }
  } else {
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (Index i = 0; i < count; ++i) run(i, omp_get_thread_num());
  }
  if (error) std::rethrow_exception(error);
}

int openmp_threads() { return omp_get_max_threads(); }

void release_threads_before_fork() {
#ifdef __linux__
  pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#endif
}

}  // namespace akic
