#include "keeper/keeper.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/wait.h>

#include <algorithm>

#include "keeper/orphans.h"
#include "posix/local_socket.h"

namespace proctable {
namespace {

// The owner sends SIGCONT to have the keeper look again.
constexpr int kWakingSignals[] = {SIGCHLD, SIGCONT};
// However soon the owner would stop waiting for its SIGKILL to work, the keeper tries this long.
constexpr double kLeastForceMs = 1000;
// An interrupted tree gets half the grace to itself, but no more than this.
constexpr double kLongestQuietMs = 10000;
// Leftovers are sorted no sooner than a kill that ended the command takes to end them too.
constexpr double kSortPauseMs = 5;
constexpr double kLongestSortMs = 200;
// The owner of a stand-in may be blocked in a synchronous spawn, and then sends no kBegin.
constexpr int kLongestBeginMs = 50;
constexpr int kMaxFreezeRounds = 16;
constexpr double kUsualGraceMs = 5000;
constexpr double kLongestWaitMs = 24 * 3600 * 1000;

volatile sig_atomic_t is_asked_to_look = false;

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

// If the system will not say, it is told as the SIGKILL that it most likely was.
Report StatusOfUnreaped(Pid pid) {
  Table table;
  std::unique_ptr<ExitRecord> record;
  ExitStatus status;
  if (!ReadTable({Scope::kPids, {pid}}, table) && !table.rows.empty() &&
      !OpenExitRecord(pid, table.rows.front().start, record) && !record->Read(status)) {
    if (status.kind == ExitStatus::kExited) return {Report::kExited, status.value};
    if (status.kind == ExitStatus::kSignalled) return {Report::kSignalled, status.value};
  }
  return {Report::kSignalled, SIGKILL};
}

int64_t ReapedCpuMicroseconds() {
  rusage usage = {};
  getrusage(RUSAGE_CHILDREN, &usage);
  const int64_t seconds = int64_t{usage.ru_utime.tv_sec} + usage.ru_stime.tv_sec;
  return seconds * 1000000 + usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
}

}  // namespace

void TakeOverSignals() {
  struct sigaction wake = {};
  wake.sa_handler = [](int number) {
    if (number == SIGCONT) is_asked_to_look = true;
  };
  wake.sa_flags = SA_NOCLDSTOP;
  sigfillset(&wake.sa_mask);
  sigprocmask(SIG_SETMASK, &wake.sa_mask, nullptr);
  for (const int number : kWakingSignals) sigaction(number, &wake, nullptr);
}

void Send(const Fd& socket, const std::vector<Report>& reports) {
  if (!socket) return;
  SendAll(socket, {reinterpret_cast<const char*>(reports.data()), reports.size() * sizeof(Report)});
}

Keeper::Keeper(const Tree& tree, const KillPlan& plan, Owner owner, Fd socket, Fd stand_in)
    : tree_(tree),
      plan_(plan),
      owner_(std::move(owner)),
      socket_(std::move(socket)),
      stand_in_(std::move(stand_in)),
      members_(tree.adopts_orphans) {}

void Keeper::Run() {
  pollfd begin = {socket_.get(), POLLIN, 0};
  if (poll(&begin, 1, stand_in_ ? kLongestBeginMs : -1) > 0) TakeOrder();
  for (;;) {
    // Before the reaping, while a dead leader still vouches for its group.
    if (!tree_.adopts_orphans && !released_) members_.Look();
    if (Now() >= sort_at_) Sort();
    if (Now() >= ask_at_) Ask();
    if (Now() >= linger_at_) Linger();
    if (members_.HoldsAnyBack()) {
      members_.Look();
      const double grace_ms = plan_.grace_ms == kNever ? kUsualGraceMs : plan_.grace_ms;
      members_.AskHeldBack(plan_.polite_signal, Now() >= grace_from_ + grace_ms / 2);
    }
    if (is_forcing_ || Now() >= force_at_) Force();
    const bool is_empty = IsEmpty();
    SendNews(is_empty);
    if (is_empty || (released_ && !socket_ && !stand_in_)) return;

    if (Now() >= give_up_at_) {
      if (!socket_) return;
      force_at_ = give_up_at_ = kNever;
      is_forcing_ = false;
    }
    Wait(NextDeadline());
  }
}

void Keeper::TakeOrder() {
  Order order;
  if (RetryOnEintr([&] { return read(socket_.get(), &order, 1); }) != 1) return OnOwnerDeath();
  if (order == Order::kRelease) released_ = true;
  if (order == Order::kInterrupted) interruption_ = SIGINT;
  if (order == Order::kKillAll) ForceSoon();
}

// Until we reap it the command keeps its number, so these signals reach no stranger.
void Keeper::TakeSignal() {
  unsigned char number;
  if (RetryOnEintr([&] { return read(stand_in_.get(), &number, 1); }) == 1) {
    kill(tree_.command, number);
    return;
  }
  // Only SIGKILL ends a stand-in before its command.
  stand_in_.Close();
  kill(tree_.command, SIGKILL);
  if (!released_) ForceSoon();
}

void Keeper::OnOwnerDeath() {
  socket_.Close();
  if (released_) return;
  if (const int signal = owner_.FindInterruption()) interruption_ = signal;
  if (is_forcing_ || plan_.polite_signal == SIGKILL) return ForceSoon();
  busy_at_ = grace_from_ = ask_at_ = Now();
  if (interruption_) quiet_until_ = Now() + std::min(plan_.grace_ms / 2, kLongestQuietMs);
}

void Keeper::OnCommandEnd(Report status) {
  status_ = status;
  unsent_.push_back(status);
  ended_at_ = Now();
  if (plan_.linger_ms <= 0) return;
  sort_at_ = ended_at_ + kSortPauseMs;
  linger_until_ = ended_at_ + plan_.linger_ms;
}

// The command's group, if a Ctrl-C has ended the command, and else kUnknown. Its status alone does
// not show that: a SIGINT may have gone to it and nobody else.
Pid Keeper::InterruptedGroup(const std::vector<Row>& rows) const {
  if (status_->value != (status_->kind == Report::kSignalled ? SIGINT : 128 + SIGINT)) {
    return kUnknown;
  }
  // Once the owner has died of it, its shell takes the terminal back.
  if (interruption_ == SIGINT && tree_.group == owner_.group()) return tree_.group;
  const auto is_in_foreground = [&](const Row& row) { return row.tpgid == tree_.group; };
  return std::any_of(rows.begin(), rows.end(), is_in_foreground) ? tree_.group : kUnknown;
}

void Keeper::Sort() {
  sort_at_ = kNever;
  if (!is_forcing_ && !released_) {
    members_.Look(kTpgid | kCpuTime);
    const std::vector<Row> rows = members_.ParentsFirst();
    const bool is_last_look = Now() >= ended_at_ + kLongestSortMs;
    Sorting sorting = SortLeftovers(rows, tree_.stdio, InterruptedGroup(rows), is_last_look);
    // While we cannot see, any of them may be busy.
    const bool is_blind = members_.HasLookFailed() && Now() < linger_until_;
    if (is_blind || (!sorting.is_settled && !is_last_look)) {
      sort_at_ = NextPoll(ended_at_);
      return;
    }
    busy_ = std::move(sorting.busy);
  }
  for (const Pid pid : busy_) unsent_.push_back({Report::kBusy, pid});
  unsent_.push_back({Report::kSorted, 0});
}

// The polite step after the owner's death, for all but the busy leftovers.
void Keeper::Ask() {
  members_.Look();
  const std::vector<Row> rows = members_.ParentsFirst();
  const auto is_cleaning_up = [&](const Row& row) {
    return IsCleaningUp(row, owner_.group(), interruption_);
  };
  const bool is_quiet =
      Now() < quiet_until_ && std::any_of(rows.begin(), rows.end(), is_cleaning_up);
  if (is_quiet || (sort_at_ != kNever && Now() < linger_until_)) {
    ask_at_ = is_quiet ? std::min(NextPoll(busy_at_), quiet_until_) : sort_at_;
    return;
  }

  if (Now() >= linger_until_) busy_.clear();
  // Whoever killed the owner's whole tree has asked ours too, and a second signal means "now".
  if (!IsPending(plan_.polite_signal)) members_.Ask(plan_.polite_signal, busy_);
  ask_at_ = kNever;
  if (busy_.empty()) return StartGrace(grace_from_);
  linger_at_ = Now();
}

// Comes round again until the busy leftovers have finished, or their time is up.
void Keeper::Linger() {
  members_.Look();
  busy_ = members_.LivingFamiliesOf(busy_);
  if (!busy_.empty() && Now() < linger_until_) {
    linger_at_ = std::min(NextPoll(busy_at_), linger_until_);
    return;
  }
  linger_at_ = kNever;
  // What a member has started since its signal is its clean-up, which may have only just begun.
  const std::set<Pid> spared = busy_.empty() ? members_.Asked() : std::set<Pid>{};
  if (!IsPending(plan_.polite_signal)) members_.Ask(plan_.polite_signal, spared);
  StartGrace(Now());
}

void Keeper::StartGrace(double from) {
  const double grace_ends_at = from + plan_.grace_ms;
  force_at_ = plan_.may_force ? grace_ends_at : kNever;
  give_up_at_ = grace_ends_at + (plan_.may_force ? std::max(plan_.confirm_ms, kLeastForceMs) : 0);
}

void Keeper::ForceSoon() {
  ask_at_ = linger_at_ = kNever;
  busy_at_ = force_at_ = Now();
  give_up_at_ = force_at_ + std::max(socket_ ? 0 : plan_.confirm_ms, kLeastForceMs);
}

// Runs at every exit of a child. The table is read only now and then, as that is far slower.
void Keeper::Force() {
  if (!std::exchange(is_forcing_, true)) busy_at_ = Now();
  if (Now() >= force_at_) {
    members_.Look();
    for (int round = 0; round < kMaxFreezeRounds; round++) {
      members_.StopOrKill();
      // A lineage that outruns us leaves a zombie at each step, and unless those are reaped every
      // round takes longer than the last.
      if (tree_.adopts_orphans) KillChildren();
      Reap();
      if (!members_.Look()) break;
    }
    members_.KillAll();
    force_at_ = NextPoll(busy_at_);
    is_asked_to_look = true;
  }
  if (!status_) kill(tree_.command, SIGKILL);  // even if the table cannot be read
  if (tree_.adopts_orphans) KillChildren();
}

// Returns whether a child is left.
bool Keeper::Reap() {
  for (;;) {
    int status;
    const Pid pid = waitpid(-1, &status, WNOHANG);
    if (pid <= 0) return pid == 0 || errno != ECHILD;
    if (pid != tree_.command || status_) continue;
    OnCommandEnd(WIFEXITED(status) ? Report{Report::kExited, WEXITSTATUS(status)}
                                   : Report{Report::kSignalled, WTERMSIG(status)});
  }
}

// For a subreaper, having no child is the kernel's proof of an empty tree. But a debugger keeps the
// parent from reaping a dead process for as long as it is attached, so dead children count as none.
bool Keeper::IsEmpty() {
  const bool are_all_dead = tree_.adopts_orphans
                                ? std::exchange(is_asked_to_look, false) && AreChildrenDead()
                                : !released_ && members_.AreGone();
  if (!Reap()) return tree_.adopts_orphans || released_ || are_all_dead;
  // Without a subreaper the child is the command, and the last look must not have missed it.
  if (!are_all_dead || !(tree_.adopts_orphans || members_.Shows(tree_.command))) return false;
  if (!status_) OnCommandEnd(StatusOfUnreaped(tree_.command));
  return true;
}

void Keeper::SendNews(bool is_empty) {
  if (is_empty) unsent_.push_back({Report::kEmpty, ReapedCpuMicroseconds()});
  // In one write, so that the owner does not go looking for leftovers that are not there.
  Send(socket_, std::exchange(unsent_, {}));
  if (!status_ || !stand_in_) return;
  std::vector<Report> last_words = {*status_};
  if (is_empty) last_words.push_back({Report::kEmpty, 0});
  Send(stand_in_, last_words);
  stand_in_.Close();
}

double Keeper::NextDeadline() const {
  const bool polls = members_.HoldsAnyBack() || !(tree_.adopts_orphans || released_);
  const double look_at = polls ? NextPoll(busy_at_) : kNever;
  return std::min({look_at, sort_at_, ask_at_, linger_at_, force_at_, give_up_at_});
}

// Waits for an order, a relayed signal, a waking signal or the deadline.
void Keeper::Wait(double deadline) {
  fd_set readable;
  FD_ZERO(&readable);
  if (socket_) FD_SET(socket_.get(), &readable);
  if (stand_in_) FD_SET(stand_in_.get(), &readable);
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int number : kWakingSignals) sigdelset(&blocked, number);

  const auto us = static_cast<int64_t>(std::clamp(deadline - Now(), 0.0, kLongestWaitMs) * 1000);
  const timespec timeout{static_cast<time_t>(us / 1000000), static_cast<long>(us % 1000000 * 1000)};
  const int count = pselect(std::max(socket_.get(), stand_in_.get()) + 1, &readable, nullptr,
                            nullptr, deadline == kNever ? nullptr : &timeout, &blocked);
  if (count <= 0) return;
  if (socket_ && FD_ISSET(socket_.get(), &readable)) TakeOrder();
  if (stand_in_ && FD_ISSET(stand_in_.get(), &readable)) TakeSignal();
}

}  // namespace proctable
