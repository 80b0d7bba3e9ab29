#include "darwin/process.h"

#include <dlfcn.h>
#include <signal.h>

#include <optional>

#include "darwin/kinfo.h"
#include "darwin/xnu.h"

namespace proctable {
namespace {

constexpr int kMaxExecs = 16;

// Returns an errno value, not -1.
using TokenSignal = int (*)(audit_token_t* token, int signal);

// Looked up at run time. The SDK declares the function without an availability mark, so linking to
// it would keep the addon from loading on a macOS that lacks it.
TokenSignal FindTokenSignal() {
  static const auto function =
      reinterpret_cast<TokenSignal>(dlsym(RTLD_DEFAULT, "proc_signal_with_audittoken"));
  return function;
}

struct Sighting {
  uint64_t start = 0;
  bool zombie = false;
  bool exiting = false;
  std::optional<int32_t> id_version;  // a sandbox may withhold it
};

// Look()'s single call works only for processes of our effective user, but we may also signal
// others, such as a setuid child. This takes two calls. The id version is read first, so if the
// start time matches afterwards, the version is that process's.
Error LookAtOtherUser(Pid pid, Sighting& seen) {
  UniqueInfo unique;
  if (!ReadPidInfo(pid, kUniqueInfoFlavor, unique, true)) seen.id_version = unique.id_version;
  std::vector<Row> rows;
  if (Error error = ReadPidRows({pid}, 0, rows)) return error;
  if (rows.empty()) return {ESRCH, "sysctl"};
  seen.start = rows[0].start;
  seen.zombie = rows[0].state == State::kZombie;
  seen.exiting = rows[0].exiting;
  return {};
}

Error Look(Pid pid, Sighting& seen) {
  BsdAndUniqueInfo info;
  if (Error error = ReadPidInfo(pid, kBsdAndUniqueInfoFlavor, info, true)) {
    return error.code == ESRCH ? error : LookAtOtherUser(pid, seen);
  }
  seen.start = Microseconds(info.bsd.pbi_start_tvsec, info.bsd.pbi_start_tvusec);
  seen.zombie = info.bsd.pbi_status == SZOMB;
  seen.exiting = info.bsd.pbi_flags & PROC_FLAG_INEXIT;
  seen.id_version = info.unique.id_version;
  return {};
}

// ESRCH unless `pid` started at `start` and is not yet a zombie.
Error Verify(Pid pid, uint64_t start, Sighting& seen) {
  if (Error error = Look(pid, seen)) return error;
  if (seen.start != start || seen.zombie) return {ESRCH, "proc_pidinfo"};
  return {};
}

Error Kill(pid_t target, int signal) {
  return kill(target, signal) == 0 ? Error{} : Error{errno, "kill"};
}

}  // namespace

bool HasTokenSignals() { return FindTokenSignal() != nullptr; }

Error DarwinProcess::Signal(int signal) {
  constexpr const char* kCall = "proc_signal_with_audittoken";
  for (int execs = 0; execs < kMaxExecs; ++execs) {
    Sighting seen;
    if (Error error = Verify(pid_, start_, seen)) return error;
    // The process is exiting, so no signal can affect it. Report success and not ESRCH, because it
    // may still hold its files.
    if (seen.exiting) return {};
    // The call with a token rejects signal 0. Plain kill() is safe for that, as it delivers
    // nothing.
    if (signal == 0 || !seen.id_version || !HasTokenSignals()) return Kill(pid_, signal);

    audit_token_t token{};
    token.val[kTokenPid] = pid_;
    token.val[kTokenIdVersion] = *seen.id_version;
    const int code = FindTokenSignal()(&token, signal);
    // ESRCH means that the id version is out of date, which follows an exec as well as an exit. The
    // next round's Verify() tells which it was.
    if (code != ESRCH) return {code, kCall};
  }
  return {EAGAIN, kCall, "the process executed a new program before every attempt to signal it"};
}

Error DarwinProcess::HasExited(bool& exited) {
  Sighting seen;
  const Error error = Verify(pid_, start_, seen);
  exited = error.code == ESRCH;
  return exited ? Error{} : error;
}

Error OpenProcess(Pid pid, uint64_t start, std::unique_ptr<Process>& process) {
  // The kernel is process 0 and has a start time, but to kill() that number is the caller's group.
  if (pid <= 0) return {EINVAL, "kill"};
  Sighting seen;
  if (Error error = Verify(pid, start, seen)) return error;
  process = std::make_unique<DarwinProcess>(pid, start);
  return {};
}

Error SignalGroup(Pid pgid, int signal) {
  // Negated, 1 means every process and 0 the caller's group.
  if (pgid <= 1) return {EINVAL, "kill"};
  return Kill(-pgid, signal);
}

}  // namespace proctable
