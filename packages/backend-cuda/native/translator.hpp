// Turns CUPTI's activity records into the channel's.
#pragma once

#include <deque>
#include <kernspan/writer.hpp>
#include <map>
#include <vector>

#include "cupti_abi.hpp"
#include "threads.hpp"

namespace kernspan {

/** The runtime or driver functions that start device work or wait for it, by CUPTI's activity and ID. */
struct HostFunction {
  std::string name;
  Kind kind;
};
using HostFunctions = std::map<std::pair<cupti::Activity, uint32_t>, HostFunction>;

/** Used by one thread. */
class Translator {
 public:
  /** CUPTI's clock is `clockOffset` ahead of the channel's. With `showCalls`, host calls become tasks. */
  Translator(Writer& writer, const HostFunctions& functions, uint64_t clockOffset, bool showCalls);

  void add(const cupti::Record& record);
  /** Hands over what was added. With `awaitLaunches`, work whose launch has not come yet is kept for a few
   * rounds. */
  void publish(bool awaitLaunches);

 private:
  struct Execution {
    Kind kind;
    const char* name;
    uint64_t start, end;
    uint32_t device, context, stream, correlation, graph;
    uint64_t bytes = 0;
    const char* direction = nullptr;
    int32_t grid[3] = {}, block[3] = {};
    int roundsKept = 0;
  };

  struct Launch {
    uint64_t begin, end;
    TaskId region, call;
  };

  struct Finished {
    uint64_t end;
    TaskId task;
  };

  template <typename Record>
  Execution& addExecution(Kind kind, const char* name, const Record& record);
  template <typename Record>
  void addCopy(const Record& record);
  void publishLaunch(const cupti::Call& call, const HostFunction& function);
  void publishWait(const cupti::Call& call, const HostFunction& function);
  void publishExecution(const Execution& execution, const Launch* launch);
  const Launch* findLaunch(uint32_t correlation) const;
  void rememberLaunch(uint32_t correlation, const Launch& launch);
  QueueId queueOf(const Execution& execution, uint64_t time);
  void findDeviceNames();

  Writer& writer_;
  Threads& threads_;
  const HostFunctions& functions_;
  const uint64_t clockOffset_;
  const bool showCalls_;
  std::vector<Execution> executions_;
  std::vector<cupti::Call> calls_;
  /** Two generations, so that memory is bounded. One launch of a graph stands for many executions. */
  std::unordered_map<uint32_t, Launch> launches_, olderLaunches_;
  std::vector<Finished> finished_;
  std::unordered_map<uint64_t, QueueId> streams_;
  std::deque<uint64_t> streamsByAge_;
  std::vector<std::string> deviceNames_;
  Attributes attributes_;
};

}  // namespace kernspan
