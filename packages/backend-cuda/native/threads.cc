#include "threads.hpp"

#include <algorithm>

namespace kernspan {
namespace {

constexpr size_t kMaxOpenRanges = 128;
// Launches are looked up a moment after they happen, so only the recent past is needed.
constexpr size_t kMaxHistory = 1 << 17;

using Lock = std::lock_guard<std::mutex>;

Threads* instance = nullptr;

}  // namespace

Threads& Threads::get(Writer& writer) {
  static Threads* const threads = new Threads(writer);
  return *threads;
}

Threads::Threads(Writer& writer) : writer_(writer) {
  instance = this;
  const auto unlock = [] { instance->mutex_.unlock(); };
  pthread_atfork([] { instance->mutex_.lock(); }, unlock, unlock);
  // A later thread may get the same ID, and must not inherit ranges.
  pthread_key_create(&exitKey_, [](void* value) {
    Lock lock(instance->mutex_);
    auto& thread = *static_cast<Thread*>(value);
    while (!thread.open.empty()) instance->close(thread, thread.open.end() - 1);
    thread.pushesTooDeep = 0;
  });
}

Threads::Thread& Threads::current() {
  Thread& thread = threads_[uint32_t(pthread_self())];
  pthread_setspecific(exitKey_, &thread);
  return thread;
}

TaskId Threads::regionAt(uint32_t thread, uint64_t time) {
  Lock lock(mutex_);
  const auto& history = threads_[thread].history;
  const auto later = std::partition_point(history.begin(), history.end(),
                                          [time](const Change& change) { return change.time <= time; });
  return later == history.begin() ? 0 : (later - 1)->region;
}

QueueId Threads::queueOf(uint32_t thread) {
  Lock lock(mutex_);
  return queueOf(threads_[thread]);
}

QueueId Threads::queueOf(Thread& thread) {
  if (thread.queue) return thread.queue;
  const std::string name = "host thread " + std::to_string(++queues_);
  Queue queue;
  queue.name = name;
  return thread.queue = writer_.openQueue(queue);
}

void Threads::push(const void* domain, std::string_view name) {
  Lock lock(mutex_);
  Thread& thread = current();
  if (!open(thread, name, domain, 0)) thread.pushesTooDeep++;
}

void Threads::pop(const void* domain) {
  Lock lock(mutex_);
  Thread& thread = current();
  if (thread.pushesTooDeep > 0) return void(thread.pushesTooDeep--);
  const auto found = std::find_if(thread.open.rbegin(), thread.open.rend(), [domain](const Range& range) {
    return !range.startId && range.domain == domain;
  });
  if (found != thread.open.rend()) close(thread, found.base() - 1);
}

uint64_t Threads::start(std::string_view name) {
  Lock lock(mutex_);
  Thread& thread = current();
  const uint64_t id = ++lastStartId_;
  if (open(thread, name, nullptr, id)) startedBy_[id] = &thread;
  return id;
}

void Threads::end(uint64_t id) {
  Lock lock(mutex_);
  const auto found = startedBy_.find(id);
  if (found == startedBy_.end()) return;
  auto& open = found->second->open;
  close(*found->second,
        std::find_if(open.begin(), open.end(), [id](const Range& range) { return range.startId == id; }));
}

bool Threads::open(Thread& thread, std::string_view name, const void* domain, uint64_t startId) {
  if (thread.open.size() >= kMaxOpenRanges) {
    if (!reportedDepth_) {
      writer_.report(Level::Warning, "nvtx_too_deep",
                     "A thread has 128 NVTX ranges open, so further ones are left out. Is a pop missing?", 0,
                     1);
    }
    reportedDepth_ = true;
    return false;
  }
  const QueueId queue = queueOf(thread);
  const TaskId parent = thread.open.empty() ? 0 : thread.open.back().region;
  const uint64_t now = monotonicNow();
  thread.open.push_back(
      {writer_.hostTask({queue, Kind::Region, name, nullptr, now, 0, parent}), domain, startId});
  noteChange(thread, now);
  return true;
}

void Threads::close(Thread& thread, std::vector<Range>::iterator range) {
  const uint64_t now = monotonicNow();
  writer_.end(range->region, now);
  startedBy_.erase(range->startId);
  thread.open.erase(range);
  noteChange(thread, now);
}

void Threads::noteChange(Thread& thread, uint64_t time) {
  if (thread.history.size() >= kMaxHistory) thread.history.pop_front();
  thread.history.push_back({time, thread.open.empty() ? 0 : thread.open.back().region});
}

}  // namespace kernspan
