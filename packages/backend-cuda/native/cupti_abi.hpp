// The parts of CUPTI's binary interface that the agent uses, so that it builds with no CUDA installed. Each
// record is the start of NVIDIA's, which has only ever grown at its end. test/fixtures/abi.cc checks them
// against the headers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kernspan::cupti {

using Result = int;
constexpr Result kSuccess = 0;
constexpr Result kMultipleSubscribers = 39;

constexpr uint32_t kForcedFlush = 1;
constexpr uint32_t kDriverDomain = 1;
constexpr uint32_t kRuntimeDomain = 2;

/** CUDA 12 counts its versions from 18. From CUDA 13 on, they read as 130000 for 13.0.0. */
constexpr bool isSupported(uint32_t version) {
  return (version >= 18 && version <= 28) || version / 10000 == 13;
}

enum Activity : uint32_t {
  kCopy = 1,
  kFill = 2,
  kDriverCall = 4,
  kRuntimeCall = 5,
  kKernel = 10,
  kPeerCopy = 22
};

enum CopyKind : uint8_t { kHtoD = 1, kDtoH, kHtoA, kAtoH, kAtoA, kAtoD, kDtoA, kDtoD, kHtoH, kPtoP };

struct Record {
  Activity kind;
};

struct Kernel {
  Activity kind;
  uint32_t unused0[3];
  uint64_t start, end, unused1;
  uint32_t deviceId, contextId, streamId;
  int32_t gridX, gridY, gridZ, blockX, blockY, blockZ;
  uint32_t unused2[4];
  uint32_t correlationId;
  uint64_t unused3;
  const char* name;
  uint32_t unused4[11];
  uint32_t graphId;
};

struct Copy {
  Activity kind;
  CopyKind copyKind;
  uint64_t bytes, start, end;
  uint32_t deviceId, contextId, streamId, correlationId;
  uint64_t unused[3];
  uint32_t graphId;
};

struct PeerCopy {
  Activity kind;
  CopyKind copyKind;
  uint64_t bytes, start, end;
  uint32_t deviceId, contextId, streamId;
  uint32_t unused0[4];
  uint32_t correlationId;
  uint64_t unused1[2];
  uint32_t graphId;
};

struct Fill {
  Activity kind;
  uint64_t bytes, start, end;
  uint32_t deviceId, contextId, streamId, correlationId;
  uint64_t unused[3];
  uint32_t graphId;
};

struct Call {
  Activity kind;
  uint32_t cbid;
  uint64_t start, end;
  uint32_t unused, threadId, correlationId;
};

}  // namespace kernspan::cupti
