// A libcupti.so.13 that fills NVIDIA's own record types from the stand-in driver's work. Faults, by variable:
//   STAND_IN_CUPTI_VERSION=N      the API version that it reports
//   STAND_IN_CUPTI_FAIL=1         enabling an activity fails
//   STAND_IN_CUPTI_DROP=N         the first N records are dropped
//   STAND_IN_CUPTI_HANG=1         a forced flush never returns
//   STAND_IN_CUPTI_LATE_CALLS=1   calls are delivered one flush after their work
// With -DWITHOUT_SINGLE_CALLS it lacks, like CUPTI 12.4, the functions that enable single calls.
#include <cupti_activity.h>
#include <cupti_driver_cbid.h>
#include <cupti_version.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "device.hpp"

namespace {

using Lock = std::lock_guard<std::recursive_mutex>;

struct Pending {
  std::string bytes;
  /** What a forced flush delivers before `readyAt`. */
  std::string incomplete;
  uint64_t readyAt;
  int flushesToSkip;
};

struct State {
  std::recursive_mutex mutex;
  bool subscribed = false;
  std::set<CUpti_ActivityKind> kinds;
  std::map<uint32_t, bool> singleCalls;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  uint64_t clockOffset = 0;
  std::vector<Pending> pending;
  size_t seen = 0, dropped = 0;
};
State& state = *new State();

long setting(const char* name) { return std::getenv(name) ? std::atol(std::getenv(name)) : 0; }

template <typename Record>
void add(CUpti_ActivityKind kind, Record record, uint64_t start, uint64_t end, int flushesToSkip = 0) {
  if (long(state.seen++) < setting("STAND_IN_CUPTI_DROP")) return void(state.dropped++);
  record.kind = kind;
  const std::string incomplete(reinterpret_cast<char*>(&record), sizeof record);
  record.start = start + state.clockOffset;
  record.end = end + state.clockOffset;
  state.pending.push_back(
      {{reinterpret_cast<char*>(&record), sizeof record}, incomplete, end, flushesToSkip});
}

template <typename Record>
void addWork(CUpti_ActivityKind kind, Record record, const StandInWork& work) {
  record.contextId = 1;
  record.streamId = work.stream;
  record.correlationId = work.correlation;
  record.graphId = work.graph;
  if (state.kinds.count(kind)) add(kind, record, work.start, work.end);
}

template <typename Record>
Record copy(CUpti_ActivityMemcpyKind kind, const StandInWork& work) {
  Record record{};
  record.copyKind = kind;
  record.bytes = work.bytes;
  return record;
}

void onWork(const StandInWork& work) {
  Lock lock(state.mutex);
  if (work.kind == StandInWork::kKernel) {
    CUpti_ActivityKernel11 kernel{};
    kernel.name = work.name;
    kernel.gridX = work.grid[0], kernel.gridY = work.grid[1], kernel.gridZ = work.grid[2];
    kernel.blockX = work.block[0], kernel.blockY = work.block[1], kernel.blockZ = work.block[2];
    addWork(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, kernel, work);
  } else if (work.kind == StandInWork::kFill) {
    CUpti_ActivityMemset4 fill{};
    fill.bytes = work.bytes;
    addWork(CUPTI_ACTIVITY_KIND_MEMSET, fill, work);
  } else if (work.kind == StandInWork::kPeerCopy) {
    addWork(CUPTI_ACTIVITY_KIND_MEMCPY2,
            copy<CUpti_ActivityMemcpyPtoP4>(CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, work), work);
  } else {
    const auto kind =
        work.kind == StandInWork::kUpload ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD : CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
    addWork(CUPTI_ACTIVITY_KIND_MEMCPY, copy<CUpti_ActivityMemcpy6>(kind, work), work);
  }
}

void onCall(uint32_t id, uint32_t correlation, uint64_t begin, uint64_t end) {
  Lock lock(state.mutex);
  const auto single = state.singleCalls.find(id);
  if (single != state.singleCalls.end() ? !single->second : !state.kinds.count(CUPTI_ACTIVITY_KIND_DRIVER))
    return;
  CUpti_ActivityAPI call{};
  call.cbid = id;
  call.threadId = uint32_t(pthread_self());
  call.correlationId = correlation;
  add(CUPTI_ACTIVITY_KIND_DRIVER, call, begin, end, int(setting("STAND_IN_CUPTI_LATE_CALLS")));
}

size_t sizeOf(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return sizeof(CUpti_ActivityKernel11);
  if (kind == CUPTI_ACTIVITY_KIND_MEMCPY) return sizeof(CUpti_ActivityMemcpy6);
  if (kind == CUPTI_ACTIVITY_KIND_MEMCPY2) return sizeof(CUpti_ActivityMemcpyPtoP4);
  return kind == CUPTI_ACTIVITY_KIND_MEMSET ? sizeof(CUpti_ActivityMemset4) : sizeof(CUpti_ActivityAPI);
}

}  // namespace

CUptiResult cuptiGetVersion(uint32_t* version) {
  *version = setting("STAND_IN_CUPTI_VERSION") ? uint32_t(setting("STAND_IN_CUPTI_VERSION")) : 130200;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
  *text = result == CUPTI_ERROR_NOT_COMPATIBLE ? "CUPTI_ERROR_NOT_COMPATIBLE" : "CUPTI_ERROR_UNKNOWN";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
#define NAMED(function) \
  { CUPTI_DRIVER_TRACE_CBID_##function, #function }
  static const std::map<uint32_t, const char*> names = {
      NAMED(cuLaunchKernel),       NAMED(cuMemcpyHtoDAsync_v2),
      NAMED(cuMemcpyDtoHAsync_v2), NAMED(cuMemsetD8Async),
      NAMED(cuMemcpyPeerAsync),    NAMED(cuGraphLaunch),
      NAMED(cuCtxSynchronize),     NAMED(cuInit)};
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || !names.count(id)) return CUPTI_ERROR_INVALID_PARAMETER;
  return *name = names.at(id), CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc, void*) {
  Lock lock(state.mutex);
  if (state.subscribed) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  return state.subscribed = true, CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) {
  Lock lock(state.mutex);
  return state.subscribed = false, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  Lock lock(state.mutex);
  // The least of several, as the thread may be interrupted between the two reads.
  state.clockOffset = UINT64_MAX;
  for (int attempt = 0; attempt < 16; attempt++) {
    const uint64_t now = standInNow();
    state.clockOffset = std::min(state.clockOffset, clock() - now);
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  Lock lock(state.mutex);
  state.request = request;
  state.complete = complete;
  static const StandInObserver observer{onWork, onCall};
  standInObserve(&observer);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  Lock lock(state.mutex);
  if (setting("STAND_IN_CUPTI_FAIL")) return CUPTI_ERROR_NOT_COMPATIBLE;
  if (kind == CUPTI_ACTIVITY_KIND_DRIVER) state.singleCalls.clear();
  return state.kinds.insert(kind), CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  Lock lock(state.mutex);
  return state.kinds.erase(kind), CUPTI_SUCCESS;
}

#ifndef WITHOUT_SINGLE_CALLS
CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId, uint8_t) { return CUPTI_SUCCESS; }

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, uint8_t enable) {
  Lock lock(state.mutex);
  // As seen in CUPTI 13.0: once CUDA is running, enabling a single call succeeds and does nothing.
  char name[1];
  const bool running = cuDeviceGetName(name, sizeof name, 0) == CUDA_SUCCESS;
  if (!enable || !running) state.singleCalls[id] = enable;
  return CUPTI_SUCCESS;
}
#endif

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  const bool forced = flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;
  while (forced && setting("STAND_IN_CUPTI_HANG")) pause();
  Lock lock(state.mutex);
  uint8_t* buffer = nullptr;
  size_t size = 0, used = 0, maxRecords = 0;
  std::vector<Pending> kept;
  for (Pending& record : state.pending) {
    const bool ready = record.readyAt <= standInNow();
    if (!forced && (!ready || record.flushesToSkip-- > 0)) {
      kept.push_back(record);
      continue;
    }
    const std::string& bytes = ready ? record.bytes : record.incomplete;
    if (used + bytes.size() > size) {
      if (buffer) state.complete(nullptr, 0, buffer, size, used);
      state.request(&buffer, &size, &maxRecords);
      used = 0;
    }
    if (!buffer)
      state.dropped++;
    else
      std::memcpy(buffer + used, bytes.data(), bytes.size()), used += bytes.size();
  }
  if (buffer) state.complete(nullptr, 0, buffer, size, used);
  state.pending.swap(kept);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used, CUpti_Activity** record) {
  uint8_t* next = *record ? reinterpret_cast<uint8_t*>(*record) + sizeOf((*record)->kind) : buffer;
  if (next >= buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  return *record = reinterpret_cast<CUpti_Activity*>(next), CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* dropped) {
  Lock lock(state.mutex);
  *dropped = state.dropped;
  state.dropped = 0;
  return CUPTI_SUCCESS;
}
