// Marks outlive the program that set them, and a later release must find them by a saved token. So
// the limit that stands for a mark must never change:
//
//   kTag << 53 | (mark ^ the low 53 bits of the FNV-1a hash of "<boot>:<namespace>")
//
// <boot> and <namespace> are as in a start token. So a mark that was set in another namespace,
// where PIDs mean other processes, decodes to nonsense here.
#include "linux/mark.h"

#include <sys/resource.h>
#include <sys/syscall.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

#include "linux/hash.h"

namespace proctable {
namespace {

constexpr int kPidBits = 22;
constexpr int kMarkBits = 53;  // as many as a JavaScript number holds
constexpr uint64_t kMarkMask = (uint64_t{1} << kMarkBits) - 1;
// Ten bits, which keeps the limit below 2^63: some parsers of /proc/PID/limits fail above that.
constexpr uint64_t kTag = 0x270;
constexpr uint64_t kUnlimited = UINT64_MAX;

// The kernel's struct rlimit64. The C library's struct rlimit may have 32-bit fields.
struct Limit {
  uint64_t soft;
  uint64_t hard;
};

Error AccessLimit(Pid pid, const Limit* wanted, Limit* old) {
  if (syscall(SYS_prlimit64, pid, RLIMIT_LOCKS, wanted, old) == 0) return {};
  return {errno, "prlimit"};
}

bool IsMark(uint64_t limit) { return limit >> kMarkBits == kTag; }

bool MaySignal(Pid pid) { return kill(pid, 0) == 0 || errno == ESRCH; }

Error ReadSalt(uint64_t& salt) {
  static std::atomic<uint64_t> hash{0};
  if (hash == 0) {
    Host host;
    if (Error error = ReadHost(host)) return error;
    hash = Hash(host.boot + ':' + host.name_space);
  }
  salt = hash & kMarkMask;
  return {};
}

// prlimit() refuses some processes that we may signal: one with another gid, or another user's when
// we are Docker's root, which lacks CAP_SYS_RESOURCE. Anyone may read /proc/PID/limits.
Error ReadListedLimit(const Procfs& proc, Pid pid, uint64_t& soft) {
  std::string text;
  if (Error error = ReadFile(proc.fd(), PidPath(pid, "limits").c_str(), text)) {
    return IsShortage(error) ? error : Error{};
  }
  const std::string columns(FindLine(text, "Max file locks").value_or(""));
  soft = strtoull(columns.c_str(), nullptr, 10);  // 0 for "unlimited", which is no mark either
  return {};
}

}  // namespace

uint64_t MarkOf(Pid pid, uint64_t start) { return (start << kPidBits | pid) & kMarkMask; }

Pid MarkedPid(double mark) {
  if (mark == kUnknown) return kUnknown;
  return static_cast<Pid>(static_cast<uint64_t>(mark) & ((1 << kPidBits) - 1));
}

Error ReadAnyonesMark(const Procfs& proc, Pid pid, double& mark) {
  Limit limit{kUnlimited, kUnlimited};
  Error error = AccessLimit(pid, nullptr, &limit);
  if (error && error.code != ESRCH) {
    error = MaySignal(pid) ? ReadListedLimit(proc, pid, limit.soft) : Error{};
  }
  if (error || !IsMark(limit.soft)) return error;
  uint64_t salt = 0;
  if ((error = ReadSalt(salt))) return error;
  mark = static_cast<double>((limit.soft ^ salt) & kMarkMask);
  return {};
}

Error ReadMark(const Procfs& proc, Pid pid, double& mark) {
  double borne = kUnknown;
  const Error error = ReadAnyonesMark(proc, pid, borne);
  if (borne != kUnknown && MaySignal(pid)) mark = borne;
  return error;
}

Error WriteMark(Pid pid, uint64_t mark) {
  uint64_t salt = 0;
  Limit limit;
  if (Error error = ReadSalt(salt)) return error;
  if (Error error = AccessLimit(pid, nullptr, &limit)) return error;
  if (limit.soft != kUnlimited && !IsMark(limit.soft)) return {EEXIST, "prlimit"};
  limit.soft = kTag << kMarkBits | (mark ^ salt);
  if (Error error = AccessLimit(pid, &limit, nullptr)) return error;
  // A 32-bit kernel stores so large a limit as "unlimited", and reports success. So read it back.
  if (Error error = AccessLimit(pid, nullptr, &limit)) return error;
  return IsMark(limit.soft) ? Error{} : Error{EOVERFLOW, "prlimit"};
}

}  // namespace proctable
