#include "linux/host.h"

#include <fcntl.h>

#include <algorithm>
#include <iterator>

#include "linux/pidfd.h"
#include "linux/row.h"

namespace proctable {
namespace {

// After a wrap the kernel starts again here.
constexpr int64_t kReservedPids = 300;

// What an old kernel or a sandbox lacks is left out of tokens. A passing failure must not be, or
// one process would get two tokens.
bool IsMissingForGood(const Error& error) {
  return error.code == ENOENT || error.code == EACCES || error.code == EPERM;
}

void AppendOnly(std::string_view allowed, const std::string& text, std::string& to) {
  std::copy_if(text.begin(), text.end(), std::back_inserter(to),
               [&](char c) { return allowed.find(c) != allowed.npos; });
}

Error AppendNamespace(const Procfs& proc, const char* path, std::string& name_space) {
  std::string link = "0";
  if (Error error = ReadLink(proc.fd(), path, link); error && !IsMissingForGood(error))
    return error;
  AppendOnly("0123456789", link, name_space);
  return {};
}

}  // namespace

Error ReadHost(Host& host) {
  Procfs proc;
  if (Error error = proc.Open()) return error;

  std::string boot_id;
  if (Error error = ReadFile(proc.fd(), "sys/kernel/random/boot_id", boot_id)) {
    if (!IsMissingForGood(error)) return error;
  }
  AppendOnly("0123456789abcdef", boot_id, host.boot);
  // A time namespace shifts the start times that its processes read.
  if (Error error = AppendNamespace(proc, "self/ns/pid", host.name_space)) return error;
  host.name_space += '-';
  if (Error error = AppendNamespace(proc, "self/ns/time", host.name_space)) return error;

  Row self;
  if (Error error = ReadRow(proc, getpid(), 0, self)) return error;
  host.has_start_times = self.start != 0;
  host.ticks_per_ms = TicksPerMs();

  Fd dir;
  if (Error error = OpenAt(proc.fd(), "self", O_DIRECTORY, dir)) return error;
  host.race_free_signals = !SignalThrough(dir.get(), 0);
  return {};
}

uint64_t CountForks(const Procfs& proc) {
  std::string text;
  if (ReadFile(proc.fd(), "stat", text)) return 0;
  return ParseNumber(FindLine(text, "processes ").value_or("")).value_or(0);
}

bool ReadPidClock(PidClock& clock) {
  Procfs proc;
  LoadAverage load;
  if (proc.Open() || !proc.ReadLoadAverage(load)) return false;
  clock.last_pid = load.last_pid;
  clock.forks = CountForks(proc);
  // A lap skips the numbers in use. Halving allows for those that only a group or a session still
  // holds, and for forks that took a number and then failed.
  clock.lap = (proc.PidMax() - kReservedPids - static_cast<int64_t>(load.tasks)) / 2;
  return clock.forks != 0;
}

}  // namespace proctable
