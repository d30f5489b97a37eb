#pragma once

#include <cstring>

#include "refusal.h"

namespace kernspan::hip {

// hiprtc or NVRTC. Their calls differ in name only.
class Compiler {
 public:
  explicit Compiler(Driver& driver) : driver_(driver) {
    const bool amd = std::strcmp(driver.api(), "hip") == 0;
    const std::string prefix = amd ? "hiprtc" : "nvrtc";
    Library library = amd ? Library::loaded("libamdhip64") : Library();
    // ROCm 5 has the compiler inside the runtime.
    if (!library.find(create_, "hiprtcCreateProgram")) {
      library = amd ? Library::open("libhiprtc.so", {"libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so.5"})
                    : Library::open("libnvrtc.so", {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"});
    }
    const std::string code = prefix + (amd ? "GetCode" : "GetCUBIN");
    library.require(create_, (prefix + "CreateProgram").c_str());
    library.require(compile_, (prefix + "CompileProgram").c_str());
    library.require(destroy_, (prefix + "DestroyProgram").c_str());
    library.require(log_.size, (prefix + "GetProgramLogSize").c_str());
    library.require(log_.read, (prefix + "GetProgramLog").c_str());
    library.require(code_.size, (code + "Size").c_str());
    library.require(code_.read, code.c_str());
    if (library.problem().empty()) return;
    throw Refusal("lib" + prefix + " cannot be used: " + library.problem() +
                  ". Install it, or add its folder to LD_LIBRARY_PATH");
  }

  // The module stays loaded for the life of the process.
  void* compile(Location location, const std::string& source, const std::string& name) {
    std::string code, log;
    void* function = nullptr;
    bool compiled = false, loaded = false;
    const Status status = driver_.within(location.context, [&] {
      void* program = nullptr;
      if (create_(&program, source.c_str(), "kernel.cpp", 0, nullptr, nullptr) != 0) return kInvalidValue;
      const std::string architecture = driver_.architectureOption(location.device);
      const char* option = architecture.c_str();
      compiled = compile_(program, architecture.empty() ? 0 : 1, &option) == 0;
      (compiled ? code : log) = (compiled ? code_ : log_).of(program);
      destroy_(&program);
      if (!compiled) return kInvalidValue;
      void* module = nullptr;
      if (const Status failed = driver_.loadModule(&module, code.data())) return failed;
      loaded = true;
      return driver_.findFunction(&function, module, name.c_str());
    });
    if (!compiled && !log.empty()) throw Refusal(std::string("the compiler said\n") + log.c_str());
    if (loaded && status != kSuccess)
      throw Refusal("the source has no such kernel. Declare it extern \"C\" __global__", status);
    require(driver_, status);
    return function;
  }

 private:
  struct Output {
    int (*size)(void*, size_t*);
    int (*read)(void*, char*);

    std::string of(void* program) const {
      size_t length = 0;
      if (size(program, &length) != 0) return "";
      std::string bytes(length, '\0');
      return read(program, bytes.data()) == 0 ? bytes : "";
    }
  };

  Driver& driver_;
  int (*create_)(void**, const char*, const char*, int, const char**, const char**);
  int (*compile_)(void*, int, const char**);
  int (*destroy_)(void**);
  Output log_, code_;
};

}  // namespace kernspan::hip
