// The tiny real workload of `kernspan doctor`.
#pragma once

#include "system.h"

namespace kernspan::metal {

// A queue on the first device, which the caller releases. Null if there is no device.
id newCommandQueue();

// Fills a buffer on the device, waits, and returns whether the bytes arrived.
bool fillBuffer(id queue, uintptr_t bytes);

}  // namespace kernspan::metal
