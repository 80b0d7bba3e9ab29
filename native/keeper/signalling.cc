#include "keeper/signalling.h"

#include <sys/select.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "keeper/clock.h"

namespace proctable {
namespace {

constexpr double kLongestWaitMs = 24 * 3600 * 1000;

// The handler runs only inside our own calls that unblock, so it races with nothing.
double received_at[NSIG];

bool Signal(const Row& row, int signal) {
  std::unique_ptr<Process> process;
  return !OpenProcess(row.pid, row.start, process) && !process->Signal(signal);
}

sigset_t NoSignals() {
  sigset_t none;
  sigemptyset(&none);
  return none;
}

}  // namespace

void TakeOverSignals() {
  struct sigaction note = {};
  note.sa_handler = [](int number) { received_at[number] = Now(); };
  note.sa_flags = SA_NOCLDSTOP;
  sigfillset(&note.sa_mask);
  sigprocmask(SIG_SETMASK, &note.sa_mask, nullptr);
  for (int number = 1; number < NSIG; number++) {
    received_at[number] = -kNever;
    sigaction(number, &note, nullptr);
  }
}

void AwaitNews(std::initializer_list<int> descriptors, double deadline) {
  fd_set readable;
  FD_ZERO(&readable);
  for (const int fd : descriptors) {
    if (fd >= 0) FD_SET(fd, &readable);
  }
  const auto us = static_cast<int64_t>(std::clamp(deadline - Now(), 0.0, kLongestWaitMs) * 1000);
  const timespec timeout{static_cast<time_t>(us / 1000000), static_cast<long>(us % 1000000 * 1000)};
  const sigset_t none = NoSignals();
  pselect(std::max(descriptors) + 1, &readable, nullptr, nullptr,
          deadline == kNever ? nullptr : &timeout, &none);
}

// pselect() delivers no signal when it returns for a ready descriptor. So unblock this one for a
// moment, in case it is pending.
double& ReceivedAt(int signal) {
  sigset_t mask;
  sigfillset(&mask);
  sigdelset(&mask, signal);
  sigset_t before;
  sigprocmask(SIG_SETMASK, &mask, &before);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return received_at[signal];
}

// Stopped members go first, children before parents. If a parent died while its child was still
// stopped, the child's group could be orphaned, and the kernel would send that whole group SIGHUP.
void SignalPolitely(const std::vector<Row>& rows, int signal) {
  for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
    if (row->state == State::kStopped && Signal(*row, signal)) Signal(*row, SIGCONT);
  }
  for (const Row& row : rows) {
    if (row.state != State::kStopped) Signal(row, signal);
  }
}

// A subreaper inherits whatever a dying member has forked, so it never needs to stop anyone.
// Otherwise a member is stopped only if its parent is init, the keeper, or stopped too. A running
// parent sees the stop and may react: `su` stops itself, for good.
void StopOrKill(const std::vector<Row>& rows, bool adopts_orphans) {
  std::set<Pid> indifferent = {1, getpid()};
  for (const Row& row : rows) {
    if (!adopts_orphans && indifferent.count(row.ppid) && Signal(row, SIGSTOP)) {
      indifferent.insert(row.pid);
    } else {
      Signal(row, SIGKILL);
    }
  }
}

void KillAll(std::vector<Row> rows, bool adopts_orphans) {
  // In a stopped tree the children go first. A parent's death could orphan their group, and the
  // kernel would then continue them.
  if (!adopts_orphans) std::reverse(rows.begin(), rows.end());
  for (const Row& row : rows) Signal(row, SIGKILL);
}

}  // namespace proctable
