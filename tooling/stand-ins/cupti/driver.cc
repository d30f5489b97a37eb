// A libcuda.so.1 with one imaginary card. A kernel lasts as many nanoseconds as its first parameter says.
// STAND_IN_CUDA_DEVICES=0 takes the card away, and STAND_IN_CUDA_VERSION=N sets the driver's version.
#include <cuda.h>
#include <cupti_driver_cbid.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

#include "device.hpp"

namespace {

std::atomic<const StandInObserver*> observer;
std::atomic<bool> started;
std::atomic<uint32_t> lastCorrelation, lastStream{12};
std::mutex mutex;
std::map<uint32_t, uint64_t> busyUntil;
thread_local std::vector<StandInWork>* capture;

uint32_t idOf(CUstream stream) { return stream ? uint32_t(reinterpret_cast<uintptr_t>(stream)) : 7; }

CUresult submit(uint32_t call, CUstream stream, const std::vector<StandInWork>& works) {
  if (capture) return capture->insert(capture->end(), works.begin(), works.end()), CUDA_SUCCESS;
  const uint64_t begin = standInNow();
  const uint32_t correlation = ++lastCorrelation;
  const StandInObserver* watching = observer;
  for (StandInWork work : works) {
    work.stream = idOf(stream);
    work.correlation = correlation;
    std::unique_lock<std::mutex> lock(mutex);
    work.start = std::max(busyUntil[work.stream], begin + 2000);
    busyUntil[work.stream] = work.end += work.start;
    lock.unlock();
    if (watching) watching->work(work);
  }
  if (watching) watching->call(call, correlation, begin, standInNow());
  return CUDA_SUCCESS;
}

CUresult transfer(uint32_t call, CUstream stream, decltype(StandInWork::kind) kind, size_t bytes) {
  return submit(call, stream, {{kind, nullptr, bytes, {}, {}, 0, 0, 0, 0, 1000}});
}

}  // namespace

void standInObserve(const StandInObserver* given) { observer = given; }

CUresult cuInit(unsigned) {
  static std::once_flag once;
  std::call_once(once, [] {
    const char* path = std::getenv("CUDA_INJECTION64_PATH");
    void* tool = path ? dlopen(path, RTLD_NOW) : nullptr;
    if (void* entry = tool ? dlsym(tool, "InitializeInjection") : nullptr)
      reinterpret_cast<int (*)()>(entry)();
  });
  const char* devices = std::getenv("STAND_IN_CUDA_DEVICES");
  started = !devices || std::atoi(devices) > 0;
  return started ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int* version) {
  const char* given = std::getenv("STAND_IN_CUDA_VERSION");
  return *version = given ? std::atoi(given) : 13000, CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  return *name = error == CUDA_ERROR_NO_DEVICE ? "CUDA_ERROR_NO_DEVICE" : "CUDA_ERROR_UNKNOWN", CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  if (!started) return CUDA_ERROR_NOT_INITIALIZED;
  if (device != 0) return CUDA_ERROR_INVALID_DEVICE;
  std::snprintf(name, size, "Stand-in GPU");
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext*, CUdevice) { return CUDA_SUCCESS; }
CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuModuleLoadData(CUmodule*, const void*) { return CUDA_SUCCESS; }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char* name) {
  return *function = reinterpret_cast<CUfunction>(strdup(name)), CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  return *stream = reinterpret_cast<CUstream>(uintptr_t(++lastStream)), CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                        unsigned blockY, unsigned blockZ, unsigned, CUstream stream, void** parameters,
                        void**) {
  const auto* name = reinterpret_cast<const char*>(function);
  const uint64_t length = *static_cast<uint64_t*>(parameters[0]);
  return submit(
      CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, stream,
      {{StandInWork::kKernel, name, 0, {gridX, gridY, gridZ}, {blockX, blockY, blockZ}, 0, 0, 0, 0, length}});
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr, const void*, size_t bytes, CUstream stream) {
  return transfer(CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoDAsync_v2, stream, StandInWork::kUpload, bytes);
}

CUresult cuMemcpyDtoHAsync(void*, CUdeviceptr, size_t bytes, CUstream stream) {
  return transfer(CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoHAsync_v2, stream, StandInWork::kReadback, bytes);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, size_t bytes, CUstream stream) {
  return transfer(CUPTI_DRIVER_TRACE_CBID_cuMemcpyPeerAsync, stream, StandInWork::kPeerCopy, bytes);
}

CUresult cuMemsetD8Async(CUdeviceptr, unsigned char, size_t bytes, CUstream stream) {
  return transfer(CUPTI_DRIVER_TRACE_CBID_cuMemsetD8Async, stream, StandInWork::kFill, bytes);
}

CUresult cuStreamBeginCapture(CUstream, CUstreamCaptureMode) {
  return capture = new std::vector<StandInWork>(), CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream, CUgraph* graph) {
  for (StandInWork& work : *capture) work.graph = 5;
  *graph = reinterpret_cast<CUgraph>(capture);
  capture = nullptr;
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiate(CUgraphExec* executable, CUgraph graph, unsigned long long) {
  return *executable = reinterpret_cast<CUgraphExec>(graph), CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
  return submit(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, stream,
                *reinterpret_cast<std::vector<StandInWork>*>(graph));
}

CUresult cuCtxSynchronize() {
  const uint64_t begin = standInNow();
  uint64_t idle = 0;
  {
    std::lock_guard<std::mutex> lock(mutex);
    for (const auto& stream : busyUntil) idle = std::max(idle, stream.second);
  }
  while (standInNow() <= idle) usleep(50);
  const StandInObserver* watching = observer;
  if (watching)
    watching->call(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, ++lastCorrelation, begin, standInNow());
  return CUDA_SUCCESS;
}
