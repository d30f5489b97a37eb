// The workload of `kernspan doctor`: one kernel of known length, through the driver alone.
#include <napi.h>

#include <string>

#include "driver.hpp"

namespace {

// Spins until the GPU's own clock has moved on by its argument.
constexpr const char* kKernel = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry kernspan_self_test(.param .u64 nanoseconds) {
  .reg .u64 %length, %start, %now;
  .reg .pred %early;
  ld.param.u64 %length, [nanoseconds];
  mov.u64 %start, %globaltimer;
spin:
  mov.u64 %now, %globaltimer;
  sub.u64 %now, %now, %start;
  setp.lt.u64 %early, %now, %length;
  @%early bra spin;
  ret;
}
)";

/** `spin(nanoseconds)` returns null, or `{ call, error }` for the first step that failed. */
Napi::Value spin(const Napi::CallbackInfo& info) {
  Napi::Value failure = info.Env().Null();
  const auto fail = [&](const char* call, const std::string& error) {
    auto object = Napi::Object::New(info.Env());
    object.Set("call", call);
    object.Set("error", error);
    failure = object;
  };
  const auto step = [&](const char* call, auto... arguments) {
    const int status = failure.IsNull() ? kernspan::callDriver(call, arguments...) : 0;
    if (status == 0) return;
    const char* name = nullptr;
    kernspan::callDriver("cuGetErrorName", status, &name);
    fail(call, name ? name : "error " + std::to_string(status));
  };

  uint64_t nanoseconds = info[0].As<Napi::Number>().Uint32Value();
  void *context = nullptr, *module = nullptr, *function = nullptr, *none = nullptr;
  void* parameters[] = {&nanoseconds};
  if (!dlopen("libcuda.so.1", RTLD_LAZY)) fail("dlopen", dlerror());
  step("cuInit", 0u);
  step("cuDevicePrimaryCtxRetain", &context, 0);
  step("cuCtxSetCurrent", context);
  step("cuModuleLoadData", &module, kKernel);
  step("cuModuleGetFunction", &function, module, "kernspan_self_test");
  step("cuLaunchKernel", function, 1u, 1u, 1u, 1u, 1u, 1u, 0u, none, &parameters[0], none);
  step("cuCtxSynchronize");
  return failure;
}

Napi::Object initialize(Napi::Env env, Napi::Object exports) {
  exports.Set("spin", Napi::Function::New(env, spin));
  return exports;
}

}  // namespace

NODE_API_MODULE(self_test, initialize)
