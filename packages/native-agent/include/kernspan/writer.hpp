// Hands a native program's queues and tasks to the reader. Any thread may call it. It never waits for the
// reader.
#pragma once

#include <cxxabi.h>
#include <pthread.h>

#include <mutex>
#include <optional>
#include <unordered_map>

#include "records.hpp"
#include "ring.hpp"

namespace kernspan {

using QueueId = uint32_t;
/** 0 is no task, or a dropped one. Every call accepts it. */
using TaskId = uint64_t;

struct Queue {
  std::string_view name;
  /** Empty for a queue of host work, as are the three that follow. */
  std::string_view device;
  std::string_view nativeHandle;
  std::string_view clock;
  uint32_t resolution = 0;
  Attributes attributes;
  /** 0 is now. */
  uint64_t time = 0;
};

struct Task {
  QueueId queue = 0;
  Kind kind = Kind::Kernel;
  /** A kernel's may be mangled. */
  std::string_view name;
  const Attributes* attributes = nullptr;
  /** The host's side. With `begin` 0, only the execution was seen. With `end` 0, `Writer::end` follows. */
  uint64_t begin = 0;
  uint64_t end = 0;
  TaskId parent = 0;
  /** An earlier task that this one waits for. */
  TaskId after = 0;
  /** Later tasks may name this one as `parent` or `after`. Always so for host tasks. */
  bool linkable = false;
};

/** A device task's result. Times are on the clock of `monotonicNow`. */
struct Timing {
  uint64_t start = 0;
  uint64_t end = 0;
  uint32_t uncertainty = 0;
  uint32_t floor = 0;
  /** One of the reasons in docs/events.md. The times are then ignored. */
  const char* unknownReason = nullptr;
  std::optional<int32_t> checkedStatus = std::nullopt;

  static Timing unknown(const char* reason, std::optional<int32_t> status = std::nullopt) {
    return {0, 0, 0, 0, reason, status};
  }
};

class Writer {
 public:
  /** This library's writer, for the channel in `variable`; null if that is unset. It makes no file until
   * used. */
  static Writer* attach(const char* variable) {
    static Writer* const writer = create(std::getenv(variable));
    return writer;
  }

  /** Opens the channel now. False means that nothing written will arrive. */
  bool connect() {
    Lock lock(*this);
    return connected();
  }

  QueueId openQueue(const Queue& queue) {
    Lock lock(*this);
    const QueueId id = ++lastQueue_;
    OpenQueue& open = queues_[id];
    open.record.beginRecord(RecordType::QueueOpen).u32(id).u32(queue.resolution);
    open.record.u64(queue.time ? queue.time : monotonicNow()).text(queue.name).text(queue.device);
    open.record.text(queue.nativeHandle).text(queue.clock).append(queue.attributes.data()).endRecord();
    open.sent = connected() && ring_.write(open.record.data(), false);
    return id;
  }

  /** Its unsettled tasks become `queue_destroyed`. */
  void closeQueue(QueueId id) {
    Lock lock(*this);
    const auto found = queues_.find(id);
    if (found == queues_.end()) return;
    const bool sent = found->second.sent;
    queues_.erase(found);
    if (!sent) return count(0, 2);
    out_.beginRecord(RecordType::QueueClose).u32(id).endRecord();
    sendFinishing();
  }

  /** Work on the host: a call, a wait or a region. */
  TaskId hostTask(const Task& task) { return write(task, kLinkable, nullptr); }

  /** Device work whose result follows through `settle`. */
  TaskId submit(const Task& task) { return write(task, kOnDevice, nullptr); }

  /** Device work together with its result. */
  TaskId execution(const Task& task, const Timing& timing) { return write(task, kOnDevice, &timing); }

  void end(TaskId id, uint64_t time) {
    if (!id) return;
    Lock lock(*this);
    out_.beginRecord(RecordType::TaskEnd).u64(id).u64(time).endRecord();
    sendFinishing();
  }

  void settle(TaskId id, const Timing& timing) {
    if (!id) return;
    Lock lock(*this);
    appendTiming(id, timing);
    sendFinishing();
  }

  /** `droppedTasks` and `lostEvents` are losses of the caller's own, since its last report. */
  void report(Level level, std::string_view code, std::string_view message, uint32_t droppedTasks = 0,
              uint32_t lostEvents = 0) {
    Lock lock(*this);
    out_.beginRecord(RecordType::Diagnostic).u32(uint32_t(level)).u32(droppedTasks).u32(lostEvents);
    out_.text(code).text(message).endRecord();
    if (!sendFinishing()) count(droppedTasks, lostEvents);
  }

  /** Whether results are waiting in this process. If it dies while they are, the reader reports a loss. */
  void setHolding(bool holding) {
    Lock lock(*this);
    if (holding ? connected() : ring_.header() != nullptr) ring_.header()->holding = holding;
  }

  /** The reader is about to stop, and waits briefly for `setHolding(false)`. */
  bool finishRequested() {
    Lock lock(*this);
    return ring_.header() && ring_.header()->finishRequested;
  }

 private:
  static constexpr size_t kMaxWorks = 16384;
  static constexpr size_t kMaxWorkBytes = 8 << 20;

  struct OpenQueue {
    Bytes record;
    bool sent = false;
  };

  /** Also keeps the program's `errno`, and starts with an empty `out_`. */
  struct Lock {
    explicit Lock(Writer& writer) : guard(writer.mutex_) { writer.out_.clear(); }
    ~Lock() { errno = savedErrno; }
    int savedErrno = errno;
    std::lock_guard<std::mutex> guard;
  };

  static Writer* create(const char* address) {
    if (!address || !*address) return nullptr;
    // Never deleted: other threads may still write while the process exits.
    static Writer* writer = new Writer();
    writer->address_ = address;
    pthread_atfork([] { writer->mutex_.lock(); }, [] { writer->mutex_.unlock(); },
                   [] { writer->restartInChild(); });
    return writer;
  }

  void restartInChild() {
    ring_.forget();
    triedToOpen_ = false;
    forgetWorks();
    for (auto& entry : queues_) entry.second.sent = false;
    mutex_.unlock();
  }

  bool connected() {
    if (!triedToOpen_) ring_.open(address_);
    triedToOpen_ = true;
    return ring_.header() != nullptr;
  }

  void count(uint64_t droppedTasks, uint64_t lostEvents) {
    if (!ring_.header()) return;
    ring_.header()->droppedTasks += droppedTasks;
    ring_.header()->lostEvents += lostEvents;
  }

  bool sendFinishing() {
    if (connected() && ring_.write(out_.data(), true)) return true;
    count(0, 1);
    return false;
  }

  TaskId write(const Task& task, uint32_t flags, const Timing* timing) {
    Lock lock(*this);
    if (!connected()) return 0;
    const std::optional<uint32_t> work = sendQueue(task.queue) ? sendWork(task) : std::nullopt;
    if (work) {
      if (task.linkable) flags |= kLinkable;
      if (task.begin) flags |= task.end ? kSubmissionSeen : kSubmissionSeen | kStillOpen;
      const uint64_t begin = task.begin                ? task.begin
                             : timing && timing->start ? timing->start
                                                       : monotonicNow();
      const TaskId id = ++lastTask_;
      out_.clear();
      out_.beginRecord(RecordType::Task).u64(id).u32(task.queue).u32(*work).u32(flags);
      out_.u64(begin).u64(task.end ? task.end : begin).u64(task.parent).u64(task.after).endRecord();
      if (timing) appendTiming(id, *timing);
      if (ring_.write(out_.data(), false)) return id;
    }
    flags& kOnDevice ? count(1, 0) : count(0, 2);
    return 0;
  }

  /** A definition that did not fit, or that only the parent process sent, goes ahead of its next use. */
  bool sendQueue(QueueId id) {
    const auto found = queues_.find(id);
    if (found == queues_.end()) return false;
    OpenQueue& queue = found->second;
    return queue.sent = queue.sent || ring_.write(queue.record.data(), false);
  }

  /** A kind, name and attributes cross the channel once, and then go by number. */
  std::optional<uint32_t> sendWork(const Task& task) {
    const std::string_view attributes = task.attributes ? task.attributes->data() : std::string_view();
    key_.clear();
    key_.u32(uint32_t(task.kind)).text(task.name).append(attributes);
    if (const auto found = works_.find(key_.data()); found != works_.end()) return found->second;

    if (works_.size() >= kMaxWorks || workBytes_ >= kMaxWorkBytes) forgetWorks();
    const uint32_t slot = uint32_t(works_.size());
    out_.beginRecord(RecordType::Work).u32(slot).u32(uint32_t(task.kind));
    out_.text(task.kind == Kind::Kernel ? demangle(task.name) : task.name).append(attributes).endRecord();
    if (!ring_.write(out_.data(), false)) return std::nullopt;
    works_.emplace(key_.data(), slot);
    workBytes_ += key_.data().size();
    return slot;
  }

  void forgetWorks() {
    works_.clear();
    workBytes_ = 0;
  }

  static std::string demangle(std::string_view symbol) {
    std::string name(symbol);
    // Without this check, a kernel named `f` would come back as `float`.
    if (name.compare(0, 2, "_Z") != 0) return name;
    if (char* plain = abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr)) {
      name = plain;
      std::free(plain);
    }
    return name;
  }

  void appendTiming(TaskId id, const Timing& timing) {
    if (timing.unknownReason) {
      out_.beginRecord(RecordType::Unknown).u64(id).u32(timing.checkedStatus.has_value());
      out_.u32(uint32_t(timing.checkedStatus.value_or(0))).text(timing.unknownReason).endRecord();
    } else {
      out_.beginRecord(RecordType::Timing).u64(id).u64(timing.start).u64(timing.end);
      out_.u32(timing.uncertainty).u32(timing.floor).endRecord();
    }
  }

  std::mutex mutex_;
  std::string address_;
  Ring ring_;
  bool triedToOpen_ = false;
  Bytes out_;
  Bytes key_;
  QueueId lastQueue_ = 0;
  TaskId lastTask_ = 0;
  std::unordered_map<QueueId, OpenQueue> queues_;
  std::unordered_map<std::string, uint32_t> works_;
  size_t workBytes_ = 0;
};

}  // namespace kernspan
