#include "keeper/keeper.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <utility>

#include "keeper/orphans.h"
#include "keeper/signalling.h"

namespace proctable {
namespace {

// The keeper goes on sending SIGKILL for at least this long, even if the plan's `confirm_ms` is
// less.
constexpr double kLeastForceMs = 1000;
// After a Ctrl-C a tree gets half the grace to clean up before we signal it, but at most this long.
constexpr double kLongestQuietMs = 10000;
// How long to wait for kBegin under contain(), where the owner may be blocked in a synchronous
// spawn and never send it.
constexpr int kLongestBeginMs = 50;
// The owner's kill is the better one, with its callbacks and its full report. So it gets this long
// to begin before the keeper steps in.
constexpr double kOwnersTurnMs = 250;
constexpr int kMaxFreezeRounds = 16;
constexpr double kUsualGraceMs = 5000;

// The status of a dead command that we cannot reap, as while a debugger holds it. If the system
// will not say, we report SIGKILL, which is the likeliest cause.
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

Keeper::Keeper(const Tree& tree, Traces traces, const KillPlan& plan, Owner owner, Fd socket,
               Fd stand_in)
    : tree_(tree),
      plan_(plan),
      owner_(std::move(owner)),
      channel_(std::move(socket)),
      stand_in_(std::move(stand_in)),
      members_(tree.adopts_orphans, std::move(traces)),
      overdue_at_(Now() + plan.timeout_ms + kOwnersTurnMs) {}

void Keeper::Run() {
  pollfd begin = {channel_.fd(), POLLIN, 0};
  poll(&begin, 1, stand_in_ ? kLongestBeginMs : -1);
  for (;;) {
    // Look before reaping. While a group's leader is a zombie its PID cannot be reused, which
    // proves that the processes in that group are ours.
    if (!tree_.adopts_orphans && !released_) members_.Look();
    TellOfStrays();
    TakeNews();
    if (leftovers_ && Now() >= leftovers_->review_at()) ReviewLeftovers();
    if (Now() >= std::min(overdue_at_, sweep_at_)) StepIn();
    if (Now() >= ask_at_) Ask();
    if (roster_.HoldsAnyBack() && !is_claimed_) {
      const double spent = (Now() - grace_from_) / GraceOrUsualMs();
      const double share = plan_.grace_ms == kNever ? std::min(spent, 0.5) : spent;
      PostList(roster_.AskHeldBack(Look(), plan_.polite_signal, share), {Report::kEnded, 0});
    }
    if (is_forcing_ || Now() >= force_at_) Force();
    const bool is_empty = IsEmpty();
    SendNews(is_empty);
    if (is_empty || IsDone()) return;

    if (Now() >= give_up_at_) {
      force_at_ = give_up_at_ = kNever;
      is_forcing_ = has_stepped_in_ = false;
    }
    const Fd stray = has_only_strays_ ? members_.WatchOne() : Fd();
    const double poll_at = has_only_strays_ && !stray ? NextPoll(busy_at_) : kNever;
    AwaitNews({channel_.fd(), stand_in_.get(), stray.get()},
              std::min({NextDeadline(), poll_at, members_.CountForksIfDue()}));
  }
}

void Keeper::TakeNews() {
  const auto obey = [this](Order order, uint64_t first, uint64_t second) {
    Obey(order, first, second);
  };
  if (!channel_.TakeOrders(obey)) OnOwnerDeath();
  if (stand_in_) TakeSignal();
}

void Keeper::Obey(Order order, uint64_t first, uint64_t second) {
  has_heard_from_owner_ = true;
  sweep_at_ = kNever;
  const Pid pid = static_cast<Pid>(first);
  switch (order) {
    case Order::kBegin:
      return;
    case Order::kClaim:
      return GrantClaim(first < NSIG ? static_cast<int>(first) : SIGKILL);
    case Order::kOwed:
      return roster_.Note(pid, second, Standing::kOwed);
    case Order::kAsked:
      roster_.NoteRound();
      return roster_.Note(pid, second, Standing::kAsked);
    case Order::kSpared:
      return roster_.Note(pid, second, Standing::kSpared);
    case Order::kGone:
      return roster_.Forget(pid, second);
    case Order::kUnclaim:
      is_claimed_ = false;
      if (!has_stepped_in_) roster_.EndRound();
      if (leftovers_) leftovers_->StartClock();
      return;
    case Order::kDue:
      overdue_at_ = std::min(overdue_at_, Now() + kOwnersTurnMs);
      return;
    case Order::kExiting:
      owner_.NoteExit();
      if (first == 1) interruption_ = SIGINT;
      return;
    case Order::kKillAll:
      roster_ = {};
      return ForceSoon();
    case Order::kRelease:
      released_ = true;
      members_.LetGo();
      leftovers_.reset();
      overdue_at_ = ask_at_ = kNever;
      // If we have begun to send SIGKILL, we finish. The roster is kept, so that the spared stay
      // spared.
      if (is_forcing_) return;
      roster_ = {};
      force_at_ = kNever;
      return;
  }
}

// Answers the owner's claim of a kill. If we or an outside kill have sent the polite signal
// already, the answer says so, and lists the members that have not had it.
void Keeper::GrantClaim(int signal) {
  is_claimed_ = true;
  const bool is_outside_kill = WasSentFromOutside(signal);
  const bool was_asked_before = is_outside_kill || has_stepped_in_;
  const std::vector<Row> rows = was_asked_before ? Look() : std::vector<Row>{};
  if (is_outside_kill) roster_.NoteOutsideKill(rows, tree_.command, signal);
  for (const Row& row : roster_.Unasked(rows)) channel_.Post({Report::kListed, row.pid});
  channel_.Post({Report::kGranted, was_asked_before});
  channel_.Flush();
}

// Passes on to the command a signal that the stand-in has had. The command's PID cannot be reused
// until we reap it, and `stand_in_` is closed then, so these signals reach no stranger.
void Keeper::TakeSignal() {
  unsigned char number;
  const ssize_t size = recv(stand_in_.get(), &number, 1, MSG_DONTWAIT);
  if (size < 0 && errno == EAGAIN) return;
  if (size == 1) {
    // A kill of the whole tree from outside signals the stand-in, the keeper and the command. The
    // command has then had the signal already, so for each one that we get ourselves, we drop one
    // that the stand-in relays.
    const bool is_echo = WasSentFromOutside(number) && ReceivedAt(number) > echoed_at_;
    if (is_echo) echoed_at_ = Now();
    // The owner sends SIGCONT to the keeper alone, to make it look. So our having had that one does
    // not show that the command has.
    if (!is_echo || number == SIGCONT) kill(tree_.command, number);
    return;
  }
  // Only SIGKILL ends a stand-in before its command.
  stand_in_.Close();
  kill(tree_.command, SIGKILL);
  if (!released_) ForceSoon();
}

void Keeper::OnOwnerDeath() {
  is_claimed_ = false;
  roster_.SpareUnjudged(false);
  if (released_) return;
  if (const int signal = owner_.FindInterruption()) interruption_ = signal;
  if (is_forcing_ || plan_.polite_signal == SIGKILL) return ForceSoon();
  busy_at_ = grace_from_ = ask_at_ = Now();
  if (interruption_) quiet_until_ = Now() + std::min(plan_.grace_ms / 2, kLongestQuietMs);
}

void Keeper::OnCommandEnd(Report status) {
  status_ = status;
  channel_.Post(status);
  if (!plan_.linger_ms || released_) return;
  if (*plan_.linger_ms > 0 && !is_forcing_) {
    leftovers_.emplace(tree_.stdio, *plan_.linger_ms);
  } else {
    channel_.Post({Report::kBusy, 0});
  }
  // An owner that has not spoken may be blocked in a synchronous spawn, which does not return until
  // the leftovers have closed its pipes. So we shall have to kill them ourselves.
  if (!has_heard_from_owner_ && channel_) sweep_at_ = Now() + kOwnersTurnMs;
}

// The command's group, if a Ctrl-C has ended the command, and else kUnknown. The command's status
// alone does not show that, because a SIGINT may have been sent to it and not to its group.
Pid Keeper::InterruptedGroup(const std::vector<Row>& rows) const {
  if (status_->value != (status_->kind == Report::kSignalled ? SIGINT : 128 + SIGINT)) {
    return kUnknown;
  }
  // If the Ctrl-C has killed the owner too, its shell has taken the terminal back, and the test for
  // the foreground below would fail.
  if (interruption_ == SIGINT && tree_.group == owner_.group()) return tree_.group;
  const auto is_in_foreground = [&](const Row& row) { return row.tpgid == tree_.group; };
  return std::any_of(rows.begin(), rows.end(), is_in_foreground) ? tree_.group : kUnknown;
}

// Whether an outside kill has recently sent `signal` to the whole tree. We infer that from having
// had it ourselves, since nothing else has a reason to signal a keeper. It counts for the length of
// a grace period.
bool Keeper::WasSentFromOutside(int signal) const {
  return Now() < ReceivedAt(signal) + std::max(GraceOrUsualMs(), kUsualGraceMs);
}

double Keeper::GraceOrUsualMs() const {
  return plan_.grace_ms == kNever ? kUsualGraceMs : plan_.grace_ms;
}

std::vector<Row> Keeper::Look() {
  members_.Look(roster_.SparesAny() ? kHeeded | kMark : uint32_t{kHeeded});
  return members_.ParentsFirst();
}

void Keeper::PostList(const std::vector<Row>& rows, Report what) {
  if (rows.empty()) return;
  for (const Row& row : rows) channel_.Post({Report::kListed, row.pid});
  channel_.Post(what);
}

void Keeper::ReviewLeftovers() {
  const auto interrupted = [this](const std::vector<Row>& rows) { return InterruptedGroup(rows); };
  if (!leftovers_->Review(members_, interrupted)) return;
  for (const Pid pid : leftovers_->busy()) channel_.Post({Report::kListed, pid});
  channel_.Post({Report::kBusy, static_cast<int64_t>(leftovers_->pace())});
  if (is_lingering_ && (leftovers_->busy().empty() || leftovers_->is_time_up())) {
    grace_from_ = ask_at_ = Now();
  }
}

// Takes over a kill that is due while the owner is alive, but blocked or short of descriptors. If
// the owner has claimed the kill, it sends the polite signal, and we only schedule the SIGKILL.
void Keeper::StepIn() {
  if (Now() >= overdue_at_) {
    is_overdue_ = true;
    overdue_at_ = kNever;
    if (!status_ || !plan_.linger_ms) channel_.Post({Report::kOverdue, 0});
  }
  sweep_at_ = kNever;
  has_stepped_in_ = true;
  if (plan_.may_spare && channel_) {
    const std::vector<Row> rows = Look();
    for (const Row& row : rows) {
      if (row.pid == tree_.command) roster_.NoteIfNew(row, Standing::kOwed);
    }
    roster_.SpareUnjudged(true);
  }
  if (is_claimed_) return StartGrace(Now() + plan_.ask_ms);
  if (is_forcing_ || plan_.polite_signal == SIGKILL) return ForceSoon();
  busy_at_ = grace_from_ = ask_at_ = Now();
}

// Sends the polite signal. Busy leftovers are left out, and this runs again once they have finished
// or used up their time.
void Keeper::Ask() {
  const std::vector<Row> rows = Look();
  const auto is_cleaning_up = [&](const Row& row) {
    return IsCleaningUp(row, owner_.group(), interruption_);
  };
  if (Now() < quiet_until_ && std::any_of(rows.begin(), rows.end(), is_cleaning_up)) {
    ask_at_ = std::min(NextPoll(busy_at_), quiet_until_);
    return;
  }
  const bool may_linger = leftovers_ && !leftovers_->is_time_up() && !is_overdue_;
  if (may_linger && !leftovers_->is_sorted()) {
    ask_at_ = leftovers_->review_at();
    return;
  }

  const int signal = plan_.polite_signal;
  const std::set<Pid> busy = may_linger ? leftovers_->busy() : std::set<Pid>{};
  // Do not repeat a signal that came from outside: many programs take a second one as an order to
  // exit without cleaning up.
  if (WasSentFromOutside(signal)) roster_.NoteOutsideKill(rows, tree_.command, signal);
  if (!is_claimed_) PostList(roster_.Ask(rows, signal, busy), {Report::kEnded, 0});
  ask_at_ = kNever;
  is_lingering_ = !busy.empty();
  if (!is_lingering_) return StartGrace(grace_from_);
  force_at_ = give_up_at_ = kNever;
  leftovers_->StartClock();
}

void Keeper::StartGrace(double from) {
  const double grace_ends_at = from + plan_.grace_ms;
  force_at_ = plan_.may_force ? grace_ends_at : kNever;
  give_up_at_ = grace_ends_at + (plan_.may_force ? std::max(plan_.confirm_ms, kLeastForceMs) : 0);
}

void Keeper::ForceSoon() {
  ask_at_ = kNever;
  is_lingering_ = false;
  is_forcing_ = true;
  busy_at_ = force_at_ = Now();
  give_up_at_ = force_at_ + std::max(channel_ ? 0 : plan_.confirm_ms, kLeastForceMs);
}

// Sends SIGKILL. This runs whenever the keeper wakes, so at every exit of a child. It kills our
// direct children each time where it may, but reads the table only at intervals, as that is far
// slower.
void Keeper::Force() {
  const bool spares_any = roster_.SparesAny();
  const bool kills_blindly = tree_.adopts_orphans && !spares_any;
  if (!std::exchange(is_forcing_, true)) busy_at_ = Now();
  if (Now() >= force_at_) {
    const std::vector<Row> doomed = roster_.Unspared(Look());
    if (has_stepped_in_) PostList(doomed, {Report::kEnded, 1});
    channel_.Flush();  // before the owner can see them dead
    for (int round = 0; round < kMaxFreezeRounds; round++) {
      StopOrKill(roster_.Unspared(members_.ParentsFirst()), tree_.adopts_orphans);
      // A chain of processes that each fork and exit leaves a zombie at every step. Unless those
      // are reaped, each round takes longer than the last, and we never catch up.
      if (kills_blindly) KillChildren();
      Reap();
      if (!members_.Look(spares_any ? uint32_t{kMark} : 0)) break;
    }
    KillAll(roster_.Unspared(members_.ParentsFirst()), tree_.adopts_orphans);
    force_at_ = NextPoll(busy_at_);
    // Makes IsEmpty() check for dead children that cannot be reaped.
    ReceivedAt(SIGCONT) = Now();
  }
  if (!status_ && !spares_any) kill(tree_.command, SIGKILL);  // even if the table cannot be read
  if (kills_blindly) KillChildren();
}

// Sends the owner the list of strays if it has changed. The owner cannot find them all by itself.
void Keeper::TellOfStrays() {
  std::vector<int64_t> strays = members_.ListStrays();
  if (strays == told_strays_) return;
  for (const int64_t number : strays) channel_.Post({Report::kListed, number});
  channel_.Post({Report::kStrays, 0});
  told_strays_ = std::move(strays);
}

// Reaps the children that have exited, and returns whether any child is left.
bool Keeper::Reap() {
  // Without a subreaper, do not reap the command until a look has seen it dead. On macOS its
  // orphans bear its last id version as their mark, and only its zombie still tells that.
  const bool is_looking = !tree_.adopts_orphans && !released_ && !members_.HasLookFailed();
  if (is_looking && !status_ && members_.ShowsAlive(tree_.command)) return true;
  for (;;) {
    int status;
    const Pid pid = waitpid(-1, &status, WNOHANG);
    if (pid <= 0) return pid == 0 || errno != ECHILD;
    if (pid != tree_.command || status_) continue;
    OnCommandEnd(WIFEXITED(status) ? Report{Report::kExited, WEXITSTATUS(status)}
                                   : Report{Report::kSignalled, WTERMSIG(status)});
  }
}

// If a subreaper has no child, it has no descendant, and only strays can be left. But a dead child
// cannot be reaped for as long as a debugger is attached to it, so children that are all dead count
// as none.
bool Keeper::IsEmpty() {
  // The owner sends SIGCONT to have us look.
  const bool must_look = std::exchange(ReceivedAt(SIGCONT), -kNever) != -kNever;
  const bool are_all_dead = tree_.adopts_orphans
                                ? (must_look || has_only_strays_) && AreChildrenDead()
                                : !released_ && members_.AreGone();
  if (Reap()) {
    // Without a subreaper our only child is the command. "All dead" proves nothing about it unless
    // the last look saw it.
    if (!are_all_dead || !(tree_.adopts_orphans || members_.Shows(tree_.command))) return false;
    if (!status_) OnCommandEnd(StatusOfUnreaped(tree_.command));
  }
  if (released_) return true;
  if (!tree_.adopts_orphans) return are_all_dead;
  has_only_strays_ = members_.MayHaveStrays();
  return !has_only_strays_;
}

// Whether the keeper should exit although the tree is not empty.
bool Keeper::IsDone() {
  if (channel_) return false;
  if (released_) return !stand_in_;
  if (Now() >= give_up_at_) return true;
  return roster_.SparesAny() && roster_.Unspared(Look()).empty() && !members_.HasLookFailed();
}

void Keeper::SendNews(bool is_empty) {
  TellOfStrays();
  if (is_empty) channel_.Post({Report::kEmpty, ReapedCpuMicroseconds()});
  // kEmpty goes in the same write as the command's status, so that the owner does not go looking
  // for leftovers that are not there.
  channel_.Flush();
  if (status_ && stand_in_) {
    std::vector<Report> last_words = {*status_};
    if (is_empty && channel_.is_flushed()) last_words.push_back({Report::kEmpty, 0});
    Send(stand_in_, last_words);
    stand_in_.Close();
  }
  if (is_empty) channel_.FlushAll();
}

double Keeper::NextDeadline() const {
  const bool polls = roster_.HoldsAnyBack() || !channel_.is_flushed() ||
                     (!channel_ && roster_.SparesAny()) || !(tree_.adopts_orphans || released_);
  return std::min({polls ? NextPoll(busy_at_) : kNever,
                   leftovers_ ? leftovers_->review_at() : kNever, overdue_at_, sweep_at_, ask_at_,
                   force_at_, give_up_at_});
}

}  // namespace proctable
