// One process's part of a channel: a file, mapped here and read by src/ring.ts. What is written is in the
// page cache at once, so it outlives a kill, and the writer needs nothing of the reader but its position.
#pragma once

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "records.hpp"

namespace kernspan {

struct RingHeader {
  char magic[8];
  uint32_t version;
  uint32_t pid;
  uint64_t capacity;
  uint64_t pidNamespace;
  char processName[32];
  // Written here.
  std::atomic<uint64_t> head;
  std::atomic<uint64_t> droppedTasks;
  std::atomic<uint64_t> lostEvents;
  std::atomic<uint64_t> holding;
  char reserved[32];
  // Written by the reader with a system call, which need not be atomic: a position counts when its copy
  // agrees.
  std::atomic<uint64_t> tail;
  std::atomic<uint64_t> tailCopy;
  std::atomic<uint64_t> finishRequested;
};
static_assert(offsetof(RingHeader, head) == 64 && offsetof(RingHeader, tail) == 128);

/** Not thread-safe: `Writer` holds the lock. */
class Ring {
 public:
  static constexpr uint32_t kVersion = 1;
  static constexpr uint64_t kHeaderBytes = 4096;
  static constexpr uint64_t kMinCapacity = 4096;

  /** `address` is `CAPACITY:READER_PID:FOLDER`. */
  bool open(const std::string& address) {
    unsigned long long wanted = 0;
    int reader = 0, folderAt = 0;
    if (std::sscanf(address.c_str(), "%llu:%d:%n", &wanted, &reader, &folderAt) != 2 || !folderAt)
      return false;
    const int folder = openPrivateFolder(address.c_str() + folderAt, reader);
    if (folder < 0) return false;

    const std::string name = std::to_string(getpid()) + "-" + std::to_string(monotonicNow());
    const int file = openat(folder, name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0) {
      map(file, wanted);
      ::close(file);
      // The reader looks only at these two endings, so it never sees half a header.
      renameat(folder, name.c_str(), folder, (name + (header_ ? ".ring" : ".failed")).c_str());
    }
    ::close(folder);
    return header_ != nullptr;
  }

  /** For a forked child, which must not write to its parent's file. */
  void forget() {
    if (header_) munmap(header_, kHeaderBytes + capacity_);
    *this = Ring();
  }

  /** Writes all of `bytes` or nothing. The last eighth is kept for records that finish what others began. */
  bool write(std::string_view bytes, bool finishing) {
    const uint64_t limit = finishing ? capacity_ : capacity_ - capacity_ / 8;
    if (head_ - tail_ + bytes.size() > limit) {
      const uint64_t tail = header_->tail.load();
      if (tail == header_->tailCopy.load() && tail > tail_ && tail <= head_) tail_ = tail;
      if (head_ - tail_ + bytes.size() > limit) return false;
    }
    char* data = reinterpret_cast<char*>(header_) + kHeaderBytes;
    const uint64_t at = head_ % capacity_;
    const uint64_t first = std::min<uint64_t>(bytes.size(), capacity_ - at);
    std::memcpy(data + at, bytes.data(), first);
    std::memcpy(data, bytes.data() + first, bytes.size() - first);
    head_ += bytes.size();
    header_->head.store(head_, std::memory_order_release);
    return true;
  }

  /** Null until `open` succeeds. */
  RingHeader* header() const { return header_; }

 private:
  static int openPrivateFolder(const char* path, int reader) {
    // Made here, so that a program that never uses the device leaves nothing behind.
    if (reader > 0 && kill(reader, 0) == 0) mkdir(path, 0700);
    const int folder = ::open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0) return -1;
    struct stat status;
    if (fstat(folder, &status) == 0 && status.st_uid == geteuid() && (status.st_mode & 077) == 0)
      return folder;
    ::close(folder);
    return -1;
  }

  void map(int file, uint64_t capacity) {
    // Growing a file past this limit, or touching a page that a full disk cannot hold, would kill the
    // program.
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    for (; capacity >= kMinCapacity; capacity /= 2) {
      const uint64_t size = kHeaderBytes + capacity;
      if (size > limit.rlim_cur || posix_fallocate(file, 0, off_t(size)) != 0) continue;
      void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
      if (memory == MAP_FAILED) continue;
      header_ = static_cast<RingHeader*>(memory);
      capacity_ = capacity;
      return describe();
    }
  }

  void describe() {
    std::memcpy(header_->magic, "KERNSPAN", sizeof header_->magic);
    header_->version = kVersion;
    header_->pid = uint32_t(getpid());
    header_->capacity = capacity_;
    struct stat status;
    header_->pidNamespace = stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
    std::strncpy(header_->processName, program_invocation_short_name, sizeof header_->processName - 1);
  }

  RingHeader* header_ = nullptr;
  uint64_t capacity_ = 0;
  uint64_t head_ = 0;
  uint64_t tail_ = 0;
};

}  // namespace kernspan
