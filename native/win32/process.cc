#include <memory>
#include <utility>

#include "win32/held_process.h"

namespace proctable {
namespace {

constexpr DWORD kExitingWaitMs = 50;

// A process that grants us no handle, such as a service. Only the table tells of it.
class UnheldProcess final : public Process {
 public:
  UnheldProcess(Pid pid, uint64_t start) : pid_(pid), start_(start) {}

  bool IsHeld() const override { return false; }

  Error Signal(int /*signal*/) override {
    bool exited = false;
    if (Error error = HasExited(exited)) return error;
    return {exited ? ESRCH : EPERM, "OpenProcess"};
  }

  Error HasExited(bool& exited) override {
    Table table;
    if (Error error = ReadTable({Scope::kPids, {pid_}}, table)) return error;
    if (!table.unreadable.empty()) return {EPERM, "OpenProcess"};
    if (table.rows.empty() && !table.settled) return {EAGAIN, "CreateToolhelp32Snapshot"};
    exited = table.rows.empty() || table.rows[0].start != start_ ||
             table.rows[0].state == State::kZombie;
    return {};
  }

 private:
  Pid pid_;
  uint64_t start_;
};

}  // namespace

Error HeldProcess::Signal(int signal) {
  bool exited = false;
  if (Error error = HasExited(exited)) return error;
  if (exited) return {ESRCH, "TerminateProcess"};
  if (!may_terminate_) return {EPERM, "OpenProcess"};
  return signal == 0 ? Error{} : Terminate();
}

Error HeldProcess::Terminate() {
  if (TerminateProcess(handle(), kKilledExitCode)) return {};
  const Error error = LastError("TerminateProcess");
  if (error.code != EPERM) return error;

  // "Access denied" is also the answer for a process that is already on its way out. That counts as
  // delivered and not as gone, because pending I/O can keep it, and its files, for a while yet.
  DWORD exit_code = STILL_ACTIVE;
  if (GetExitCodeProcess(handle(), &exit_code) && exit_code != STILL_ACTIVE) return {};
  bool exited = false;
  if (!handle_.HasExited(exited, kExitingWaitMs) && exited) return {};
  return error;
}

// A process that has exited can still be opened while some handle keeps its PID reserved. Ours then
// keeps it reserved too, so the ppid of its orphans cannot come to name a stranger.
Error OpenProcess(Pid pid, uint64_t start, std::unique_ptr<Process>& process) {
  ProcessHandle handle;
  Error error = handle.OpenExactly(pid, start, PROCESS_TERMINATE);
  const bool may_terminate = !error;
  if (error.code == EPERM) error = handle.OpenExactly(pid, start);
  if (!error) process = std::make_unique<HeldProcess>(std::move(handle), may_terminate);
  if (error.code != EPERM) return error;

  auto unheld = std::make_unique<UnheldProcess>(pid, start);
  bool exited = false;
  if (Error unknown = unheld->HasExited(exited)) return unknown;
  if (exited) return {ESRCH, "OpenProcess"};
  process = std::move(unheld);
  return {};
}

Error SignalGroup(Pid /*pgid*/, int /*signal*/) {
  return {ENOTSUP, "kill", "Windows has no process groups"};
}

}  // namespace proctable
