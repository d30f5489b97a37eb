#pragma once

#include <dlfcn.h>

namespace kernspan {

/** Calls a function of the CUDA driver that the process has loaded. Returns -1 if there is none. */
template <typename... Arguments>
int callDriver(const char* name, Arguments... arguments) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void* function = driver ? dlsym(driver, name) : nullptr;
  return function ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) : -1;
}

}  // namespace kernspan
