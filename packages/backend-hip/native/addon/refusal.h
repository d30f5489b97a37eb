#pragma once

#include <stdexcept>

#include "../engine/span.h"

namespace kernspan::hip {

// Reaches JavaScript as an error with a `status`: the driver's number or hipDNN's, or 0 where there is none.
struct Refusal : std::runtime_error {
  Refusal(const std::string& message, int status = 0) : std::runtime_error(message), status(status) {}
  int status;
};

inline void require(Driver& driver, Status status) {
  if (status == kSuccess) return;
  std::string name;
  driver.quietly([&] { return name = driver.errorName(status), kSuccess; });
  throw Refusal(name + " (" + std::to_string(status) + ")", status);
}

inline void require(Driver& driver, Failure failure) {
  if (failure.reason == Reason::graph_capture) throw Refusal("the stream is capturing a graph");
  if (failure.reason == Reason::timer_unavailable) throw Refusal("too many events are in use");
  require(driver, failure.status);
}

}  // namespace kernspan::hip
