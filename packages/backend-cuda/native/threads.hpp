// The program's threads: the queue of each, and which NVTX range it was in when.
#pragma once

#include <deque>
#include <kernspan/writer.hpp>
#include <vector>

namespace kernspan {

class Threads {
 public:
  /** One for the process. */
  static Threads& get(Writer& writer);

  /** `thread` is as CUPTI gives it: the low half of `pthread_self()`. */
  TaskId regionAt(uint32_t thread, uint64_t time);
  QueueId queueOf(uint32_t thread);

  /** A range that `pop` ends on the same thread. Each domain nests by itself. */
  void push(const void* domain, std::string_view name);
  void pop(const void* domain);
  /** A range that any thread may `end`. */
  uint64_t start(std::string_view name);
  void end(uint64_t range);

 private:
  struct Range {
    TaskId region;
    const void* domain;
    /** 0 for a pushed range. */
    uint64_t startId;
  };

  struct Change {
    uint64_t time;
    TaskId region;
  };

  struct Thread {
    QueueId queue = 0;
    std::vector<Range> open;
    size_t pushesTooDeep = 0;
    std::deque<Change> history;
  };

  explicit Threads(Writer& writer);
  Thread& current();
  QueueId queueOf(Thread& thread);
  bool open(Thread& thread, std::string_view name, const void* domain, uint64_t startId);
  void close(Thread& thread, std::vector<Range>::iterator range);
  static void noteChange(Thread& thread, uint64_t time);

  Writer& writer_;
  std::mutex mutex_;
  pthread_key_t exitKey_;
  std::unordered_map<uint32_t, Thread> threads_;
  std::unordered_map<uint64_t, Thread*> startedBy_;
  uint64_t lastStartId_ = 0;
  uint32_t queues_ = 0;
  bool reportedDepth_ = false;
};

}  // namespace kernspan
