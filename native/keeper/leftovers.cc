#include "keeper/leftovers.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace proctable {
namespace {

// One that has used less is only waiting for its turn to start.
constexpr double kLeastWorkMs = 10;
// Leftovers are sorted no sooner than a kill that ended the command takes to end them too.
constexpr double kSortPauseMs = 5;
constexpr double kLongestSortMs = 200;

// What the system withholds may have been made inside, and lost output is worse than a wait.
bool IsMadeInside(const Stream& stream, const Stdio& stdio) {
  return stream.kind != Stream::kOther && std::count(stdio.begin(), stdio.end(), stream) == 0;
}

// A filter reads from a pipe that was made inside the tree: as its stdin, or by name. Node's pipes
// are sockets, and it gives a child three by default: one that writes to another such has lost its
// reader with its parent.
bool IsFilter(Pid pid, const Stdio& stdio) {
  const Stream output = StreamOf(pid, STDOUT_FILENO);
  if (output.kind == Stream::kSocket && IsMadeInside(output, stdio)) return false;
  std::vector<Stream> inputs = InputPipesOf(pid);
  inputs.push_back(StreamOf(pid, STDIN_FILENO));
  return std::any_of(inputs.begin(), inputs.end(),
                     [&](const Stream& input) { return IsMadeInside(input, stdio); });
}

// `sort` closes its input before it writes, so only this or its computing shows that it has work.
bool AwaitsReader(const Activity& activity, const Stdio& stdio) {
  const std::vector<Stream>& stalled = activity.stalled_outputs;
  return std::any_of(stalled.begin(), stalled.end(),
                     [&](const Stream& output) { return !IsMadeInside(output, stdio); });
}

struct Sorting {
  std::set<Pid> busy;
  // False while one of the others is running: a shell that has just forked `tee` has not yet given
  // it its pipe.
  bool is_settled = true;
};

// The busy ones pass on output, or may for all we can see, or clean up after a Ctrl-C that reached
// `interrupted_group`. At the `is_last_look` so are those that are still computing.
Sorting SortLeftovers(const std::vector<Row>& parents_first, const Stdio& stdio,
                      Pid interrupted_group, bool is_last_look) {
  Sorting sorting;
  for (const Row& row : parents_first) {
    if (sorting.busy.count(row.ppid) || IsFilter(row.pid, stdio) ||
        IsCleaningUp(row, interrupted_group, SIGINT)) {
      sorting.busy.insert(row.pid);
      continue;
    }
    const Activity activity = ActivityOf(row.pid);
    const bool is_running = activity.has_running_thread ||
                            (row.state != State::kSleeping && row.state != State::kStopped);
    const bool is_computing = is_last_look && is_running && row.cpu_time_ms >= kLeastWorkMs;
    if (is_computing || AwaitsReader(activity, stdio)) {
      sorting.busy.insert(row.pid);
    } else if (is_running) {
      sorting.is_settled = false;
    }
  }
  return sorting;
}

}  // namespace

Stdio ReadOwnStdio() { return {OwnStream(0), OwnStream(1), OwnStream(2)}; }

bool IsCleaningUp(const Row& member, Pid group, int signal) {
  return group != kUnknown && member.pgid == group && !IgnoresSignal(member.pid, signal);
}

Leftovers::Leftovers(const Stdio& stdio, double linger_ms)
    : stdio_(stdio), linger_ms_(linger_ms), review_at_(ended_at_ + kSortPauseMs) {}

void Leftovers::StartClock() {
  if (!is_sorted_ || busy_.empty() || linger_until_ != kNever) return;
  review_at_ = Now();
  linger_until_ = review_at_ + linger_ms_;
}

bool Leftovers::Review(Members& members,
                       const std::function<Pid(const std::vector<Row>&)>& interrupted_group) {
  members.Look(kTpgid | kCpuTime);
  const std::vector<Row> rows = members.ParentsFirst();
  review_at_ = std::min(NextPoll(ended_at_), linger_until_);
  if (is_sorted_) {
    std::set<Pid> living;
    for (const Row& row : rows) {
      if (busy_.count(row.pid) || living.count(row.ppid)) living.insert(row.pid);
    }
    busy_ = std::move(living);
    is_time_up_ = !busy_.empty() && Now() >= linger_until_;
    if (!busy_.empty() && !is_time_up_) return false;
  } else {
    const bool is_last_look = Now() >= ended_at_ + kLongestSortMs;
    Sorting sorting = SortLeftovers(rows, stdio_, interrupted_group(rows), is_last_look);
    // While we cannot see, any of them may be busy.
    const bool is_blind = members.HasLookFailed() && Now() < ended_at_ + linger_ms_;
    if (is_blind || (!sorting.is_settled && !is_last_look)) return false;
    busy_ = std::move(sorting.busy);
    is_sorted_ = true;
  }
  if (busy_.empty() || is_time_up_) review_at_ = kNever;
  return true;
}

}  // namespace proctable
