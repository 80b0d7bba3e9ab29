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

// A part that an old kernel or a sandbox never gives is left out of start tokens. A temporary
// failure must be an error instead, or one process would get two different tokens.
bool IsMissingForGood(const Error& error) {
  return error.code == ENOENT || error.code == EACCES || error.code == EPERM;
}

void AppendOnly(std::string_view allowed, const std::string& text, std::string& to) {
  std::copy_if(text.begin(), text.end(), std::back_inserter(to),
               [&](char c) { return allowed.find(c) != allowed.npos; });
}

// The number in a link such as "pid:[4026531836]", or "0" if there is no link.
Error ReadNamespaceNumber(const Procfs& proc, const std::string& path, std::string& number) {
  std::string link = "0";
  const Error error = ReadLink(proc.fd(), path.c_str(), link);
  if (error && !IsMissingForGood(error)) return error;
  AppendOnly("0123456789", link, number);
  return {};
}

// Names a gVisor sandbox by the second at which it booted, and a PID namespace in it by the start
// of its init. A constant would not do: a restarted sandbox hands out the same PIDs at much the
// same ticks, and has no boot id to tell its tokens from those of the last.
Error ReadSandboxName(const Procfs& proc, std::string& name) {
  std::string text;
  if (Error error = ReadFile(proc.fd(), "stat", text)) return error;
  Row init;
  if (Error error = ReadRow(proc, 1, {}, init)) return error;
  const uint64_t booted = ParseNumber(FindLine(text, "btime ").value_or("")).value_or(0);
  name = std::to_string(booted) + '-' + std::to_string(init.start);
  return {};
}

Error ReadNamespace(const Procfs& proc, std::string& name_space) {
  std::string pids, pids_again, time;
  if (Error error = ReadNamespaceNumber(proc, "self/ns/pid", pids)) return error;
  // On Linux this is the same link by another path. Older gVisor makes up a number for each path,
  // and so for each reader, which would give one process a different token in every program.
  const std::string other_path = "self/task/" + std::to_string(getpid()) + "/ns/pid";
  if (Error error = ReadNamespaceNumber(proc, other_path, pids_again)) return error;
  if (pids != pids_again && pids != "0" && pids_again != "0") {
    return ReadSandboxName(proc, name_space);
  }
  // A time namespace shifts the start times that its processes read.
  if (Error error = ReadNamespaceNumber(proc, "self/ns/time", time)) return error;
  name_space = pids + '-' + time;
  return {};
}

// The processes and threads created on this machine since it booted; 0 when unknown.
uint64_t CountForks(const Procfs& proc) {
  std::string text;
  if (ReadFile(proc.fd(), "stat", text)) return 0;
  return ParseNumber(FindLine(text, "processes ").value_or("")).value_or(0);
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
  if (Error error = ReadNamespace(proc, host.name_space)) return error;

  Row self;
  if (Error error = ReadRow(proc, getpid(), {}, self)) return error;
  host.has_start_times = self.start != 0;
  host.ticks_per_ms = TicksPerMs();

  Fd dir;
  if (Error error = OpenAt(proc.fd(), "self", O_DIRECTORY, dir)) return error;
  host.race_free_signals = !SignalThrough(dir.get(), 0);
  return {};
}

bool ReadPidClock(PidClock& clock) {
  Procfs proc;
  return !proc.Open() && ReadPidClock(proc, clock);
}

bool ReadPidClock(const Procfs& proc, PidClock& clock) {
  LoadAverage load;
  if (!proc.ReadLoadAverage(load)) return false;
  clock.last_pid = load.last_pid;
  clock.forks = CountForks(proc);
  // The kernel skips the PIDs that are in use, so it comes full circle after only as many forks as
  // there are free ones. We halve that to allow for PIDs that only a group or a session still
  // holds, and for forks that took a PID and then failed.
  clock.lap = (proc.PidMax() - kReservedPids - static_cast<int64_t>(load.tasks)) / 2;
  clock.tick = static_cast<uint64_t>(ReadClockMs(CLOCK_BOOTTIME) * TicksPerMs());
  return clock.forks != 0;
}

}  // namespace proctable
