// A CUDA program that knows nothing of Kernspan. The first argument picks what it does.
#include <nvtx3/nvToolsExt.h>
#include <signal.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

__device__ unsigned long long now() {
  unsigned long long time;
  asm volatile("mov.u64 %0, %globaltimer;" : "=l"(time));
  return time;
}

template <int kId>
__global__ void spin(unsigned long long nanoseconds) {
  for (const auto start = now(); now() - start < nanoseconds;) continue;
}

__global__ void add(float* values, float amount) { values[blockIdx.x * blockDim.x + threadIdx.x] += amount; }

__global__ void iterate(float* values, int steps) {
  float value = values[blockIdx.x * blockDim.x + threadIdx.x];
  while (steps-- > 0) value = value * 0.999f + 0.5f;
  values[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

constexpr int kCount = 64 * 256;
static float *device, *host;

static void streams() {
  cudaStream_t first, second;
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  cudaMemsetAsync(device, 0, kCount * 4, first);
  cudaMemcpyAsync(device, host, kCount * 2, cudaMemcpyHostToDevice, first);
  // Loads both kernels first, which would otherwise keep them from overlapping.
  spin<1><<<1, 1, 0, first>>>(0);
  spin<2><<<1, 1, 0, second>>>(0);
  nvtxRangePushA("overlap");
  spin<1><<<1, 1, 0, first>>>(5000000);
  spin<2><<<1, 1, 0, second>>>(3000000);
  nvtxRangePop();
  cudaDeviceSynchronize();

  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamBeginCapture(second, cudaStreamCaptureModeGlobal);
  for (int node = 1; node <= 3; node++) add<<<64, 256, 0, second>>>(device, node);
  // Long enough for a flush to happen during the capture, which must not spoil it.
  usleep(250000);
  cudaStreamEndCapture(second, &graph);
  cudaGraphInstantiate(&executable, graph);
  nvtxRangePushA("graph");
  for (int launch = 0; launch < 10; launch++) cudaGraphLaunch(executable, second);
  nvtxRangePop();
  cudaMemcpyAsync(host, device, kCount * 4, cudaMemcpyDeviceToHost, second);
}

static int run(const std::string& mode, int amount) {
  if (cudaMalloc(&device, kCount * 4) != cudaSuccess) return std::puts("no GPU"), 1;
  cudaMallocHost(&host, kCount * 4);
  for (int index = 0; index < kCount; index++) host[index] = 1;
  if (mode == "streams") streams();
  for (int step = 0; mode == "gate" && step < 200; step++) {
    add<<<64, 256>>>(device, 1);
    iterate<<<64, 256>>>(device, amount);
    cudaStreamSynchronize(nullptr);
  }
  for (int step = 0; mode == "flood" && step < amount; step++) add<<<1, 1>>>(device, 1);
  if (mode == "kill") {
    // The GPU is never idle: each kernel lasts 1 ms.
    for (int step = 0; step < 2000; step++) spin<1><<<1, 1>>>(1000000);
    cudaEvent_t event;
    cudaEventCreate(&event);
    cudaEventRecord(event);
    for (int step = 0; step < 500; step++) spin<1><<<1, 1>>>(1000000);
    cudaEventSynchronize(event);
    raise(SIGKILL);
  }
  if (mode == "reset" || mode == "abandon") spin<1><<<1, 1>>>(mode == "reset" ? 1000000 : 500000000);
  if (mode == "reset") return cudaDeviceSynchronize(), cudaDeviceReset();
  if (mode == "abandon") return 0;
  const cudaError_t error = cudaDeviceSynchronize();
  std::printf("%s %g %g\n", cudaGetErrorName(error), host[0], host[kCount - 1]);
  return error;
}

int main(int count, char** arguments) { return run(arguments[1], count > 2 ? std::atoi(arguments[2]) : 0); }

// Built as a shared library, it is a Node addon.
extern "C" void* napi_register_module_v1(void*, void* exports) { return run("streams", 0), exports; }
