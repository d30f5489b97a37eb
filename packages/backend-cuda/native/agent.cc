// The driver loads the library in CUDA_INJECTION64_PATH while it starts, and calls InitializeInjection.
#include "agent.hpp"

#include <dlfcn.h>
#include <execinfo.h>

#include <kernspan/collector.hpp>
#include <utility>

#include "buffers.hpp"
#include "library.hpp"
#include "redirect.hpp"
#include "translator.hpp"

namespace kernspan {
namespace {

using namespace cupti;

constexpr uint32_t kFlushPeriodMs = 100;
constexpr uint32_t kMaxFunctionId = 2048;
constexpr Activity kDeviceActivities[] = {kKernel, kCopy, kPeerCopy, kFill};

/** What another profiler calls first. */
constexpr const char* kProfilerEntries[] = {
    "cuptiSubscribe",
    "cuptiSubscribe_v2",
    "cuptiActivityRegisterCallbacks",
    "cuptiActivityRegisterCallbacks_v2",
    "cuptiActivityEnable",
    "cuptiActivityEnable_v2",
    "cuptiActivityRegisterTimestampCallback",
    "cuptiFinalize",
};

const char* setting(const char* variable) {
  const char* value = std::getenv(variable);
  return value && *value ? value : nullptr;
}

uint64_t realtimeOffset() {
  timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  return uint64_t(time.tv_sec) * 1000000000 + uint64_t(time.tv_nsec) - monotonicNow();
}

/** Never destroyed: CUPTI may call back while the process exits. */
struct Agent {
  Writer& writer = *channel();
  const pid_t pid = getpid();
  const bool showCalls = setting("KERNSPAN_INTERNAL_CUDA_LAUNCHES");
  // CUPTI's clock cannot be unregistered. This one never jumps, yet a later profiler finds the epoch that it
  // expects.
  const uint64_t clockOffset = realtimeOffset();
  Library cupti;
  void* subscriber = nullptr;
  Buffers buffers;
  HostFunctions functions;
  std::map<Activity, std::vector<uint32_t>> otherFunctions;
  Translator translator{writer, functions, clockOffset, showCalls};
  void* profilerEntries[std::size(kProfilerEntries)] = {};
  std::mutex switching;
  std::atomic<bool> starting{true}, recording{false}, recordingCalls{false}, exiting{false};
};

std::atomic<Agent*> current{nullptr};
std::atomic<bool> launchesWanted{false};

void findHostFunctions(Agent& agent, Activity activity, uint32_t domain) {
  for (uint32_t id = 1; id < kMaxFunctionId; id++) {
    const char* symbol = nullptr;
    if (agent.cupti.GetCallbackName(domain, id, &symbol) != kSuccess || !symbol) continue;
    // Without endings such as _ptsz and _v7000.
    const std::string name(symbol, std::strcspn(symbol, "_"));
    const auto has = [&name](const char* part) { return name.find(part) != name.npos; };
    const bool startsWork =
        (has("Launch") || has("Memcpy") || has("Memset")) && !has("Node") && !has("HostFunc");
    if (startsWork)
      agent.functions[{activity, id}] = {name, Kind::Host};
    else if (agent.showCalls && has("Synchronize"))
      agent.functions[{activity, id}] = {name, Kind::Wait};
    else
      agent.otherFunctions[activity].push_back(id);
  }
}

/** Call with `switching` held. */
void recordCalls(Agent& agent, bool enable) {
  const Library& cupti = agent.cupti;
  if (agent.recordingCalls == enable) return;
  for (Activity activity : {kRuntimeCall, kDriverCall}) {
    const auto setFunction =
        activity == kRuntimeCall ? cupti.ActivityEnableRuntimeApi : cupti.ActivityEnableDriverApi;
    // Enabling single functions costs the program least, but in CUPTI 13.0 it has no effect once CUDA is
    // running.
    const bool singly = setFunction && agent.starting;
    if (!singly) (enable ? cupti.ActivityEnable : cupti.ActivityDisable)(activity);
    if (!setFunction) continue;
    if (enable && !singly) {
      for (uint32_t id : agent.otherFunctions[activity]) setFunction(id, false);
      continue;
    }
    for (const auto& entry : agent.functions) {
      if (entry.first.first == activity) setFunction(entry.first.second, enable);
    }
  }
  agent.recordingCalls = enable;
}

void stopRecording(Agent& agent) {
  std::lock_guard<std::mutex> lock(agent.switching);
  agent.recording = false;
  for (Activity activity : kDeviceActivities) agent.cupti.ActivityDisable(activity);
  recordCalls(agent, false);
}

void reportDropped(Agent& agent, bool mayBeCalls) {
  size_t dropped = 0;
  if (agent.cupti.ActivityGetNumDroppedRecords(nullptr, 0, &dropped) != kSuccess || dropped == 0) return;
  const auto count = uint32_t(std::min<size_t>(dropped, UINT32_MAX));
  agent.writer.report(Level::Warning, "cupti_dropped",
                      "CUPTI ran out of room and dropped records. They are counted.", mayBeCalls ? 0 : count,
                      mayBeCalls ? count : 0);
}

void collect(Agent& agent, bool last) {
  const Library& cupti = agent.cupti;
  const bool withCalls = agent.recordingCalls;
  // At exit the driver may be half gone, and a flush is all that CUPTI promises there.
  const bool detach = last && !agent.exiting;
  if (detach) stopRecording(agent);
  cupti.ActivityFlushAll(last ? kForcedFlush : 0);
  agent.buffers.drain([&](uint8_t* buffer, size_t used) {
    Record* record = nullptr;
    while (used > 0 && cupti.ActivityGetNextRecord(buffer, used, &record) == kSuccess)
      agent.translator.add(*record);
  });
  agent.translator.publish(agent.recordingCalls && !last);
  reportDropped(agent, withCalls);
  if (detach) cupti.Unsubscribe(agent.subscriber);
}

void reportSecondProfiler(Agent& agent, const char* consequence) {
  agent.writer.report(
      Level::Warning, "second_profiler",
      std::string("The program uses another CUDA profiler, and CUPTI serves one at a time. ") + consequence +
          " Turn the other one off (such as torch.profiler or Nsight) for a whole trace.",
      0, 1);
}

/** The program comes first: its own profiler gets CUPTI, with none of this agent's buffers left in it. */
template <size_t kEntry>
Result stepAside(void* a, void* b, void* c, void* d) {
  Agent& agent = *current;
  if (agent.pid == getpid()) {
    if (agent.recording.exchange(false))
      reportSecondProfiler(agent, "Kernspan made way, so later CUDA work is missing.");
    Collector::finish();
  }
  // Each entry takes at most four integers or pointers.
  return reinterpret_cast<Result (*)(void*, void*, void*, void*)>(agent.profilerEntries[kEntry])(a, b, c, d);
}

template <size_t... kEntry>
void watchForProfilers(Agent& agent, std::index_sequence<kEntry...>) {
  ((agent.profilerEntries[kEntry] = dlsym(agent.cupti.handle, kProfilerEntries[kEntry])), ...);
  redirect({{agent.profilerEntries[kEntry], reinterpret_cast<void*>(&stepAside<kEntry>)}...});
}

/** Another profiler's first call to CUPTI can be what starts the driver. CUPTI must not be entered again
 * then. */
bool isCalledFromCupti() {
  void* frames[64];
  const int count = backtrace(frames, std::size(frames));
  return std::any_of(frames, frames + count, [](void* frame) {
    Dl_info info;
    return dladdr(frame, &info) && info.dli_fname && isCupti(info.dli_fname);
  });
}

Result startRecording(Agent& agent) {
  const Library& cupti = agent.cupti;
  Result result =
      cupti.ActivityRegisterTimestampCallback([] { return monotonicNow() + current.load()->clockOffset; });
  if (result != kSuccess) return result;
  result = cupti.ActivityRegisterCallbacks(
      [](uint8_t** buffer, size_t* size, size_t* maxRecords) {
        *buffer = current.load()->buffers.lend();
        *size = *buffer ? Buffers::kSize : 0;
        *maxRecords = 0;
      },
      [](void*, uint32_t, uint8_t* buffer, size_t, size_t used) {
        current.load()->buffers.complete(buffer, used);
      });
  for (Activity activity : kDeviceActivities) {
    if (result == kSuccess) result = cupti.ActivityEnable(activity);
  }
  return result;
}

void start(Agent& agent) {
  Library& cupti = agent.cupti;
  const auto refuse = [&agent](const char* code, const std::string& message) {
    agent.writer.report(Level::Warning, code, message, 0, 1);
  };
  const char* const untraced = "Its CUDA work is not traced.";
  if (isCalledFromCupti()) return reportSecondProfiler(agent, untraced);
  if (const auto problem = cupti.load(setting("KERNSPAN_INTERNAL_CUDA_CUPTI")); problem.code) {
    return refuse(problem.code, problem.message);
  }
  // No callback is enabled. Subscribing is how CUPTI's clients learn of each other.
  Result result = cupti.Subscribe(
      &agent.subscriber, [](void*, uint32_t, uint32_t, const void*) {}, nullptr);
  if (result == kMultipleSubscribers) return reportSecondProfiler(agent, untraced);
  const bool subscribed = result == kSuccess;
  if (subscribed) {
    findHostFunctions(agent, kRuntimeCall, kRuntimeDomain);
    findHostFunctions(agent, kDriverCall, kDriverDomain);
    result = startRecording(agent);
  }
  if (result != kSuccess ||
      !Collector::start(agent.writer, kFlushPeriodMs, [&agent](bool last) { collect(agent, last); })) {
    if (subscribed) stopRecording(agent), cupti.Unsubscribe(agent.subscriber);
    const std::string cause = result == kSuccess ? "no thread could be started" : cupti.describe(result);
    return refuse("cupti_failed", "CUDA work is not traced: " + cupti.path + " did not start (" + cause +
                                      "). Check that it matches the driver, and see `kernspan doctor`.");
  }
  // Registered after the collector's handler, so it runs before it.
  std::atexit([] { current.load()->exiting = true; });
  agent.recording = true;
  watchForProfilers(agent, std::make_index_sequence<std::size(kProfilerEntries)>());
  if (agent.showCalls || launchesWanted) watchLaunches();
  agent.starting = false;
}

}  // namespace

void watchLaunches() {
  launchesWanted = true;
  Agent* agent = current;
  if (!agent || !agent->recording || agent->recordingCalls || agent->pid != getpid()) return;
  std::lock_guard<std::mutex> lock(agent->switching);
  if (agent->recording) recordCalls(*agent, true);
}

}  // namespace kernspan

extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  using namespace kernspan;
  static std::atomic<bool> called{false};
  if (called.exchange(true) || !channel() || !channel()->connect()) return 1;
  current = new Agent();
  start(*current);
  // A failed search for CUPTI must not show in the program's next `dlerror`.
  dlerror();
  return 1;
}
