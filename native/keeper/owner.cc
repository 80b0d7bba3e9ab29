#include "keeper/owner.h"

#include <unistd.h>

#include <csignal>

#include "keeper/clock.h"

namespace proctable {
namespace {

// A process closes its descriptors a moment before it is dead. If the owner is still there after
// this long, it was only a Worker that ended.
constexpr double kLongestExitMs = 100;

}  // namespace

Owner::Owner(Pid pid) {
  Table table;
  if (ReadTable({Scope::kPids, {pid}}, table) || table.rows.empty()) return;
  row_ = std::move(table.rows.front());
  (void)OpenExitRecord(pid, row_.start, record_);
}

bool Owner::AwaitExit() const {
  std::unique_ptr<Process> process;
  if (OpenProcess(row_.pid, row_.start, process)) return true;
  const double deadline = Now() + kLongestExitMs;
  for (bool exited = false; !process->HasExited(exited) && !exited; usleep(200)) {
    if (Now() > deadline) return false;
  }
  return true;
}

int Owner::FindInterruption() const {
  if (record_ && !AwaitExit()) return 0;
  ExitStatus status;
  const bool is_known =
      record_ && !record_->Read(status) &&
      (status.kind == ExitStatus::kExited || status.kind == ExitStatus::kSignalled);
  if (!is_known) return is_exiting_ ? 0 : SIGINT;
  const int signal =
      static_cast<int>(status.value) - (status.kind == ExitStatus::kExited ? 128 : 0);
  return signal == SIGINT || signal == SIGHUP || signal == SIGQUIT ? signal : 0;
}

}  // namespace proctable
