#pragma once

#include <kernspan/writer.hpp>

namespace kernspan {

/** Null in a process that is not being traced. */
inline Writer* channel() { return Writer::attach("KERNSPAN_CUDA_CHANNEL"); }

/** Only a launch's own record says which range it was made in. Those cost time, so they start with the first
 * range. */
void watchLaunches();

}  // namespace kernspan
