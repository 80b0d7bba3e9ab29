#include "keeper/keeper.h"

#include <sys/select.h>
#include <sys/wait.h>

#include <algorithm>

#include "keeper/orphans.h"

namespace proctable {
namespace {

// The owner sends SIGCONT to have the keeper look again.
constexpr int kWakingSignals[] = {SIGCHLD, SIGCONT};
// However soon the owner would stop waiting for its SIGKILL to work, the keeper tries this long.
constexpr double kLeastForceMs = 1000;
constexpr int kMaxFreezeRounds = 16;
constexpr double kLongestWaitMs = 24 * 3600 * 1000;

// Most trees fork in their first moments, and most die at the first signal.
double NextPoll(double busy_at) {
  const double now = Now();
  return now + std::clamp((now - busy_at) / 8, 2.0, 250.0);
}

// Every signal is blocked, so one that was ever sent to the keeper is still pending.
bool IsPending(int signal) {
  sigset_t pending;
  return sigpending(&pending) == 0 && sigismember(&pending, signal) == 1;
}

}  // namespace

void TakeOverSignals() {
  struct sigaction wake = {};
  wake.sa_handler = [](int) {};
  wake.sa_flags = SA_NOCLDSTOP;
  sigfillset(&wake.sa_mask);
  sigprocmask(SIG_SETMASK, &wake.sa_mask, nullptr);
  for (const int number : kWakingSignals) sigaction(number, &wake, nullptr);
}

void Send(const Fd& owner, const std::vector<Report>& reports) {
  if (!owner || reports.empty()) return;
  RetryOnEintr([&] { return write(owner.get(), reports.data(), reports.size() * sizeof(Report)); });
}

Keeper::Keeper(Fd owner, Pid command, const KillPlan& plan, bool adopts_orphans)
    : owner_(std::move(owner)),
      command_(command),
      plan_(plan),
      adopts_orphans_(adopts_orphans),
      members_(adopts_orphans) {}

void Keeper::Run() {
  TakeOrder();  // Order::kBegin
  for (;;) {
    // Before the reaping, while a dead leader still vouches for its group.
    if (!adopts_orphans_ && !released_) members_.Look();
    if (is_forcing_ || Now() >= force_at_) Force();
    const bool is_empty = !Reap() && (adopts_orphans_ || released_ || members_.AreGone());
    if (is_empty) unsent_.push_back({Report::kEmpty, 0});
    // In one write, so that the owner does not go looking for leftovers that are not there.
    Send(owner_, std::exchange(unsent_, {}));
    if (is_empty) return;

    if (Now() >= give_up_at_) {
      if (!owner_) return;
      force_at_ = give_up_at_ = kNever;
      is_forcing_ = false;
    }
    if (WaitForOrder(NextDeadline())) TakeOrder();
  }
}

void Keeper::TakeOrder() {
  Order order;
  if (RetryOnEintr([&] { return read(owner_.get(), &order, 1); }) != 1) return OnOwnerDeath();
  if (order == Order::kRelease) released_ = true;
  if (order != Order::kKillAll) return;
  busy_at_ = force_at_ = Now();
  give_up_at_ = force_at_ + kLeastForceMs;
}

void Keeper::OnOwnerDeath() {
  owner_.Close();
  busy_at_ = Now();
  if (released_) {
    give_up_at_ = busy_at_;
    return;
  }
  if (is_forcing_ || plan_.polite_signal == SIGKILL) {
    force_at_ = busy_at_;
  } else {
    // Whoever killed the owner's whole tree has asked ours too, and a second signal means "now".
    if (!IsPending(plan_.polite_signal)) members_.Ask(plan_.polite_signal);
    force_at_ = Now() + plan_.grace_ms;
  }
  give_up_at_ = force_at_ + std::max(plan_.confirm_ms, kLeastForceMs);
  if (!plan_.may_force && !is_forcing_) give_up_at_ = std::exchange(force_at_, kNever);
}

// Runs at every exit of a child. The table is read only now and then, as that is far slower.
void Keeper::Force() {
  if (!std::exchange(is_forcing_, true)) busy_at_ = Now();
  if (Now() >= force_at_) {
    FreezeAndKill();
    force_at_ = NextPoll(busy_at_);
  }
  if (command_) kill(command_, SIGKILL);  // even if the table cannot be read
  if (adopts_orphans_) KillChildren();
}

// A stopped member cannot fork unseen. A lineage that outruns the freeze leaves a zombie at each
// step, and unless those are reaped every round takes longer than the last.
void Keeper::FreezeAndKill() {
  members_.Look();
  for (int round = 0; round < kMaxFreezeRounds; round++) {
    members_.SignalAll(SIGSTOP);
    Reap();
    if (!members_.Look()) break;
  }
  members_.SignalAll(SIGKILL);
  Reap();
}

// Returns whether a child is left. For a subreaper, none is the kernel's proof of an empty tree.
bool Keeper::Reap() {
  for (;;) {
    int status;
    const Pid pid = waitpid(-1, &status, WNOHANG);
    if (pid <= 0) return pid == 0 || errno != ECHILD;
    if (pid != command_) continue;
    command_ = 0;
    unsent_.push_back(WIFEXITED(status) ? Report{Report::kExited, WEXITSTATUS(status)}
                                        : Report{Report::kSignalled, WTERMSIG(status)});
  }
}

double Keeper::NextDeadline() const {
  const double look_at = adopts_orphans_ || released_ ? kNever : NextPoll(busy_at_);
  return std::min({look_at, force_at_, give_up_at_});
}

// Also returns, with false, at the deadline or at a waking signal.
bool Keeper::WaitForOrder(double deadline) const {
  fd_set readable;
  FD_ZERO(&readable);
  if (owner_) FD_SET(owner_.get(), &readable);
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int number : kWakingSignals) sigdelset(&blocked, number);

  const auto us = static_cast<int64_t>(std::clamp(deadline - Now(), 0.0, kLongestWaitMs) * 1000);
  const timespec timeout{static_cast<time_t>(us / 1000000), static_cast<long>(us % 1000000 * 1000)};
  return pselect(owner_.get() + 1, &readable, nullptr, nullptr,
                 deadline == kNever ? nullptr : &timeout, &blocked) > 0;
}

}  // namespace proctable
