// The function table for libamdhip64, ROCm 5 to 7.
#include "driver.h"

namespace kernspan::hip {
namespace {

class AmdDriver final : public Driver {
 public:
  explicit AmdDriver(Library& library) {
#define KERNSPAN_BIND(field, hip, cuda, ...) library.require(field, #hip);
    KERNSPAN_DRIVER_CALLS(KERNSPAN_BIND)
#undef KERNSPAN_BIND
    library.require(getDevice_, "hipGetDevice");
    library.require(setDevice_, "hipSetDevice");
    library.require(streamFlags_, "hipStreamGetFlags");
    library.require(streamDevice_, "hipGetStreamDeviceId");
    library.require(peekAtLastError_, "hipPeekAtLastError");
    library.require(getLastError_, "hipGetLastError");
    library.require(errorName_, "hipGetErrorName");
  }

  const char* api() const override { return "hip"; }

  std::string errorName(Status status) override {
    const char* name = errorName_(status);
    return name ? name : "hipErrorUnknown";
  }

  Status locateDevice(int device, Location& location) override {
    location = {static_cast<Context>(device), device};
    return device >= 0 && device < deviceCount ? kSuccess : kInvalidDevice;
  }

  Status locateStream(void* stream, Location& location) override {
    // HIP looks the handle up in its set of live streams here, before it reads anything.
    unsigned flags = 0;
    if (const Status status = stream ? streamFlags_(stream, &flags) : kSuccess) return status;
    return locateDevice(streamDevice_(stream), location);
  }

  Status peekError() override { return peekAtLastError_(); }
  void clearError() override { getLastError_(); }

 private:
  Status currentContext(Context& context) override {
    int device = 0;
    const Status status = getDevice_(&device);
    context = static_cast<Context>(device);
    return status;
  }

  Status makeCurrent(Context context) override { return setDevice_(static_cast<int>(context)); }

  Status (*getDevice_)(int*);
  Status (*setDevice_)(int);
  Status (*streamFlags_)(void*, unsigned*);
  int (*streamDevice_)(void*);
  Status (*peekAtLastError_)();
  Status (*getLastError_)();
  const char* (*errorName_)(Status);
};

}  // namespace

std::unique_ptr<Driver> Driver::amd(Library library, Caller caller, std::string& problem) {
  auto driver = std::make_unique<AmdDriver>(library);
  problem = library.problem();
  if (!problem.empty()) return nullptr;
  driver->caller = caller;
  // With no device, this is the one call on which ROCm 5 and 6 agree.
  Status status = kSuccess;
  const auto count = [&] { status = driver->countDevices(&driver->deviceCount); };
  // Not `quietly`, whose thread would outlive a driver that is turned down.
  if (caller == Caller::tracer)
    std::thread(count).join();
  else
    count();
  if (status == kSuccess && driver->deviceCount > 0) return driver;
  problem = "it found no device (" + driver->errorName(status ? status : kNoDevice) + ")";
  return nullptr;
}

}  // namespace kernspan::hip
