#include "translator.hpp"

#include <algorithm>

#include "driver.hpp"

namespace kernspan {
namespace {

constexpr size_t kMaxLaunches = 1 << 17;
constexpr size_t kMaxStreams = 4096;
constexpr size_t kMaxFinished = 1 << 14;
constexpr int kMaxRoundsKept = 3;
// CUPTI states neither. The first is the step of the GPU's global timer; docs/cuda.md explains the second.
constexpr uint32_t kResolutionNs = 32;
constexpr uint32_t kUncertaintyNs = 10000;

struct CopyLabel {
  const char* name;
  const char* direction;
};

CopyLabel labelOf(cupti::CopyKind kind) {
  using namespace cupti;
  if (kind == kHtoD || kind == kHtoA) return {"memcpy HtoD", "upload"};
  if (kind == kDtoH || kind == kAtoH) return {"memcpy DtoH", "readback"};
  if (kind == kHtoH) return {"memcpy HtoH", "host"};
  if (kind == kPtoP) return {"memcpy PtoP", "device"};
  if (kind >= kAtoA && kind <= kDtoD) return {"memcpy DtoD", "device"};
  return {"memcpy", nullptr};
}

}  // namespace

Translator::Translator(Writer& writer, const HostFunctions& functions, uint64_t clockOffset, bool showCalls)
    : writer_(writer),
      threads_(Threads::get(writer)),
      functions_(functions),
      clockOffset_(clockOffset),
      showCalls_(showCalls) {}

template <typename Record>
Translator::Execution& Translator::addExecution(Kind kind, const char* name, const Record& record) {
  executions_.push_back({kind, name, record.start, record.end, record.deviceId, record.contextId,
                         record.streamId, record.correlationId, record.graphId});
  return executions_.back();
}

template <typename Record>
void Translator::addCopy(const Record& record) {
  const CopyLabel label = labelOf(record.copyKind);
  Execution& execution = addExecution(Kind::Copy, label.name, record);
  execution.bytes = record.bytes;
  execution.direction = label.direction;
}

void Translator::add(const cupti::Record& record) {
  using namespace cupti;
  if (record.kind == kKernel) {
    const auto& kernel = reinterpret_cast<const Kernel&>(record);
    // CUPTI keeps the name for as long as it is attached.
    Execution& execution = addExecution(Kind::Kernel, kernel.name ? kernel.name : "unnamed kernel", kernel);
    const int32_t grid[] = {kernel.gridX, kernel.gridY, kernel.gridZ},
                  block[] = {kernel.blockX, kernel.blockY, kernel.blockZ};
    std::copy_n(grid, 3, execution.grid);
    std::copy_n(block, 3, execution.block);
  } else if (record.kind == kFill) {
    const auto& fill = reinterpret_cast<const Fill&>(record);
    addExecution(Kind::Fill, "memset", fill).bytes = fill.bytes;
  } else if (record.kind == kCopy) {
    addCopy(reinterpret_cast<const Copy&>(record));
  } else if (record.kind == kPeerCopy) {
    addCopy(reinterpret_cast<const PeerCopy&>(record));
  } else if (record.kind == kRuntimeCall || record.kind == kDriverCall) {
    Call call = reinterpret_cast<const Call&>(record);
    if (!call.start || call.end < call.start || !functions_.count({call.kind, call.cbid})) return;
    call.start -= clockOffset_;
    call.end -= clockOffset_;
    calls_.push_back(call);
  }
}

void Translator::publish(bool awaitLaunches) {
  findDeviceNames();
  // A runtime call shares its correlation ID with the driver call inside it. This puts the outer one first.
  std::sort(calls_.begin(), calls_.end(), [](const auto& a, const auto& b) { return a.start < b.start; });
  const auto publishCalls = [this](Kind kind, auto publishOne) {
    for (const cupti::Call& call : calls_) {
      const HostFunction& function = functions_.at({call.kind, call.cbid});
      if (function.kind == kind && !findLaunch(call.correlationId)) (this->*publishOne)(call, function);
    }
  };
  publishCalls(Kind::Host, &Translator::publishLaunch);

  size_t kept = 0;
  for (Execution& execution : executions_) {
    const Launch* launch = findLaunch(execution.correlation);
    if (!launch && awaitLaunches && execution.roundsKept++ < kMaxRoundsKept)
      executions_[kept++] = execution;
    else
      publishExecution(execution, launch);
  }
  executions_.erase(executions_.begin() + kept, executions_.end());

  std::sort(finished_.begin(), finished_.end(), [](const auto& a, const auto& b) { return a.end < b.end; });
  publishCalls(Kind::Wait, &Translator::publishWait);
  if (finished_.size() > kMaxFinished) finished_.erase(finished_.begin(), finished_.end() - kMaxFinished);
  calls_.clear();
}

void Translator::publishLaunch(const cupti::Call& call, const HostFunction& function) {
  Launch launch{call.start, call.end, threads_.regionAt(call.threadId, call.start), 0};
  if (showCalls_) {
    const QueueId queue = threads_.queueOf(call.threadId);
    launch.call =
        writer_.hostTask({queue, Kind::Host, function.name, nullptr, call.start, call.end, launch.region});
  }
  rememberLaunch(call.correlationId, launch);
}

void Translator::publishWait(const cupti::Call& call, const HostFunction& function) {
  Task wait{threads_.queueOf(call.threadId), Kind::Wait, function.name, nullptr, call.start, call.end};
  wait.parent = threads_.regionAt(call.threadId, call.start);
  const auto later = std::partition_point(finished_.begin(), finished_.end(),
                                          [&](const Finished& work) { return work.end <= call.end; });
  if (later != finished_.begin()) wait.after = (later - 1)->task;
  rememberLaunch(call.correlationId, {call.start, call.end, wait.parent, writer_.hostTask(wait)});
}

void Translator::publishExecution(const Execution& execution, const Launch* launch) {
  attributes_.clear();
  if (execution.kind == Kind::Kernel) {
    attributes_.triple("workgroups", execution.grid[0], execution.grid[1], execution.grid[2]);
    attributes_.triple("workgroupSize", execution.block[0], execution.block[1], execution.block[2]);
  } else {
    attributes_.number("bytes", double(execution.bytes));
  }
  if (execution.direction) attributes_.text("direction", execution.direction);
  if (execution.graph) attributes_.number("graph", execution.graph);

  // Zeros mean that CUPTI gave the record up before the work had ended, or had no room on the device to time
  // it.
  const bool timed = execution.start > clockOffset_ && execution.end > clockOffset_;
  const Timing timing =
      timed ? Timing{execution.start - clockOffset_, execution.end - clockOffset_, kUncertaintyNs}
            : Timing::unknown("not_completed");
  Task task{queueOf(execution, launch ? launch->begin : timing.start), execution.kind, execution.name,
            &attributes_};
  if (launch) {
    task.begin = launch->begin;
    task.end = launch->end;
    task.parent = launch->region;
    task.after = launch->call;
  }
  task.linkable = showCalls_;
  const TaskId id = writer_.execution(task, timing);
  if (showCalls_ && timed) finished_.push_back({timing.end, id});
}

const Translator::Launch* Translator::findLaunch(uint32_t correlation) const {
  for (const auto* generation : {&launches_, &olderLaunches_}) {
    if (const auto found = generation->find(correlation); found != generation->end()) return &found->second;
  }
  return nullptr;
}

void Translator::rememberLaunch(uint32_t correlation, const Launch& launch) {
  if (launches_.size() >= kMaxLaunches) {
    olderLaunches_.swap(launches_);
    launches_.clear();
  }
  launches_.emplace(correlation, launch);
}

QueueId Translator::queueOf(const Execution& execution, uint64_t time) {
  const uint64_t key = uint64_t(execution.context) << 32 | execution.stream;
  if (const auto found = streams_.find(key); found != streams_.end()) return found->second;
  // No record says when a stream is destroyed. One that is closed too soon comes back as a new queue.
  if (streams_.size() >= kMaxStreams) {
    writer_.closeQueue(streams_.extract(streamsByAge_.front()).mapped());
    streamsByAge_.pop_front();
  }
  const std::string handle = std::to_string(execution.stream), ordinal = std::to_string(execution.device);
  const std::string name = (execution.device ? "GPU " + ordinal + " stream " : "stream ") + handle;
  const std::string device =
      execution.device < deviceNames_.size() ? deviceNames_[execution.device] : "GPU " + ordinal;
  Queue queue{name, device, handle, "cupti", kResolutionNs, {}, time};
  queue.attributes.text("detail", "kernel");
  streamsByAge_.push_back(key);
  return streams_[key] = writer_.openQueue(queue);
}

/** Tried from the first round on: the driver answers neither before it has started nor while the process
 * exits. */
void Translator::findDeviceNames() {
  if (!deviceNames_.empty()) return;
  char name[256] = {};
  for (int device = 0; callDriver("cuDeviceGetName", &name[0], int(sizeof name - 1), device) == 0; device++) {
    deviceNames_.push_back(name);
  }
}

}  // namespace kernspan
