#pragma once

#include <pthread.h>
#include <signal.h>

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>

namespace kernspan::hip {

// Nanoseconds on CLOCK_MONOTONIC.
inline int64_t hostNow() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Starts a thread that lasts as long as the process and takes none of the program's signals.
inline bool startThread(std::function<void()> body) {
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  bool started = true;
  try {
    std::thread(std::move(body)).detach();
  } catch (const std::system_error&) {
    started = false;
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return started;
}

// Runs jobs on another thread, one at a time, while the caller waits. It must never be destroyed.
class Deputy {
 public:
  void run(const std::function<void()>& job) {
    const std::lock_guard turn(turn_);
    started_ = started_ || startThread([this] { serve(); });
    if (!started_) return job();
    std::unique_lock lock(mutex_);
    job_ = &job;
    changed_.notify_all();
    changed_.wait(lock, [this] { return job_ == nullptr; });
  }

 private:
  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      changed_.wait(lock, [this] { return job_ != nullptr; });
      (*job_)();
      job_ = nullptr;
      changed_.notify_all();
    }
  }

  std::mutex turn_, mutex_;
  std::condition_variable changed_;
  const std::function<void()>* job_ = nullptr;
  bool started_ = false;
};

}  // namespace kernspan::hip
