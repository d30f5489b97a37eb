// The parts of NVTX's interface for tools that the agent uses. test/fixtures/abi.cc checks them against the
// headers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kernspan::nvtx {

constexpr uint32_t kCallbacksTable = 1;
constexpr int kCoreModule = 1;
constexpr int kDomainModule = 5;
/** What a push or pop returns with no tool attached. */
constexpr int kDepthNotTracked = -2;

enum CoreCall { kStartEx = 4, kStartA, kStartW, kEnd, kPushEx, kPushA, kPushW, kPop };

enum DomainCall {
  kDomainStartEx = 2,
  kDomainEnd,
  kDomainPushEx,
  kDomainPop,
  kRegisterStringA = 10,
  kRegisterStringW,
  kDomainCreateA,
  kDomainCreateW,
};

enum MessageType : int32_t { kAscii = 1, kUnicode, kRegistered };

struct Event {
  uint32_t unused[8];
  MessageType messageType;
  const void* message;
};

using Function = void (*)();

struct Callbacks {
  size_t size;
  int (*GetModuleFunctionTable)(int module, Function*** table, unsigned* count);
};

using GetExportTable = const void* (*)(uint32_t id);

}  // namespace kernspan::nvtx
