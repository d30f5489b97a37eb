#pragma once

#include <array>

#include "../engine/driver.h"

namespace kernspan::hip {

// What src/launch-block.ts writes. The arguments' values follow it.
struct LaunchBlock {
  double ticket, stream, wanted;
  void* kernel;
  uint32_t grid[3], block[3], sharedBytes, count;
  // From the start of the block.
  uint32_t offsets[120];
};

// A launch, ready for the driver.
class Launch {
 public:
  explicit Launch(LaunchBlock& block) : block_(block) {
    // The driver reads as many parameters as the kernel has. Those that the caller left out read as zeros.
    static std::array<char, 4096> zeros{};
    parameters_.fill(zeros.data());
    for (uint32_t index = 0; index < block.count; index++) {
      parameters_[index] = reinterpret_cast<char*>(&block) + block.offsets[index];
    }
  }

  Status submit(Driver& driver, void* stream) {
    const auto& [ticket, id, wanted, kernel, grid, block, sharedBytes, count, offsets] = block_;
    return driver.launch(kernel, grid[0], grid[1], grid[2], block[0], block[1], block[2], sharedBytes, stream,
                         parameters_.data(), nullptr);
  }

 private:
  const LaunchBlock& block_;
  std::array<void*, sizeof LaunchBlock::offsets / sizeof(uint32_t)> parameters_;
};

}  // namespace kernspan::hip
