// NVTX loads the library in NVTX_INJECTION64_PATH. Answering it here, not through CUPTI, also catches the
// ranges that open before CUDA starts, and hands each one over at once.
#include <unordered_set>

#include "agent.hpp"
#include "nvtx_abi.hpp"
#include "threads.hpp"

namespace kernspan::nvtx {
namespace {

Threads& threads() { return Threads::get(*channel()); }

std::string_view textOf(const char* text) { return text ? text : ""; }

std::string textOf(const wchar_t* text) {
  std::string utf8;
  for (; text && *text; text++) {
    const uint32_t code = uint32_t(*text) < 0x110000 ? uint32_t(*text) : 0xfffd;
    const int following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    constexpr uint32_t kLeadBits[] = {0, 0xc0, 0xe0, 0xf0};
    utf8 += char(kLeadBits[following] | code >> 6 * following);
    for (int index = following - 1; index >= 0; index--) utf8 += char(0x80 | (code >> 6 * index & 0x3f));
  }
  return utf8;
}

std::string textOf(const Event* event) {
  if (!event) return "";
  if (event->messageType == kUnicode) return textOf(static_cast<const wchar_t*>(event->message));
  const bool isText = event->messageType == kAscii || event->messageType == kRegistered;
  return std::string(textOf(isText ? static_cast<const char*>(event->message) : nullptr));
}

/** The handle of a domain or a registered string is its text. */
template <typename Text>
const void* handleOf(Text text) {
  static auto* texts = new std::unordered_set<std::string>();
  static auto* mutex = new std::mutex();
  std::lock_guard<std::mutex> lock(*mutex);
  return texts->emplace(textOf(text)).first->c_str();
}

template <typename Text>
const void* registerString(const void*, Text text) {
  return handleOf(text);
}

template <typename Name>
int domainPush(const void* domain, Name name) {
  watchLaunches();
  threads().push(domain, textOf(name));
  return kDepthNotTracked;
}

int domainPop(const void* domain) {
  threads().pop(domain);
  return kDepthNotTracked;
}

template <typename Name>
uint64_t start(Name name) {
  watchLaunches();
  return threads().start(textOf(name));
}

template <typename Name>
int push(Name name) {
  return domainPush(nullptr, name);
}

int pop() { return domainPop(nullptr); }
void end(uint64_t range) { threads().end(range); }
uint64_t domainStart(const void*, const Event* event) { return start(event); }
void domainEnd(const void*, uint64_t range) { end(range); }

class Module {
 public:
  Module(const Callbacks& callbacks, int id) {
    if (!callbacks.GetModuleFunctionTable(id, &table_, &count_)) count_ = 0;
  }

  template <typename Handler>
  void set(unsigned call, Handler* handler) {
    if (call < count_ && table_[call]) *table_[call] = reinterpret_cast<Function>(handler);
  }

 private:
  Function** table_ = nullptr;
  unsigned count_ = 0;
};

void attach(const Callbacks& callbacks) {
  Module core(callbacks, kCoreModule);
  core.set(kStartEx, &start<const Event*>);
  core.set(kStartA, &start<const char*>);
  core.set(kStartW, &start<const wchar_t*>);
  core.set(kEnd, &end);
  core.set(kPushEx, &push<const Event*>);
  core.set(kPushA, &push<const char*>);
  core.set(kPushW, &push<const wchar_t*>);
  core.set(kPop, &pop);
  Module domains(callbacks, kDomainModule);
  domains.set(kDomainStartEx, &domainStart);
  domains.set(kDomainEnd, &domainEnd);
  domains.set(kDomainPushEx, &domainPush<const Event*>);
  domains.set(kDomainPop, &domainPop);
  domains.set(kRegisterStringA, &registerString<const char*>);
  domains.set(kRegisterStringW, &registerString<const wchar_t*>);
  domains.set(kDomainCreateA, &handleOf<const char*>);
  domains.set(kDomainCreateW, &handleOf<const wchar_t*>);
}

}  // namespace
}  // namespace kernspan::nvtx

/** Called once by each library that uses NVTX. With 0, its calls do nothing. */
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(
    kernspan::nvtx::GetExportTable getTable) {
  using namespace kernspan::nvtx;
  const auto* callbacks = static_cast<const Callbacks*>(getTable(kCallbacksTable));
  if (!kernspan::channel() || !callbacks || callbacks->size < sizeof(Callbacks)) return 0;
  attach(*callbacks);
  return 1;
}
