#include "keeper/leftovers.h"

#include <algorithm>
#include <csignal>
#include <map>
#include <utility>

#include "posix/inspect.h"

namespace proctable {
namespace {

// A runnable process that has used less CPU time than this may only be waiting for a core on which
// to start.
constexpr double kLeastWorkMs = 10;
// The pause before the first sorting. If a kill ended the command, it ends the leftovers in this
// time.
constexpr double kSortPauseMs = 5;
// Running counts as work only this long after the command's end. Before that, a process may be
// starting up and about to sleep.
constexpr double kLeastComputingMs = 200;
// An idle helper whose stdin is a pipe looks like a filter. So busy leftovers that have done
// nothing for this long are reported as quiet.
constexpr double kQuietMs = 500;

using Stage = Pipeline::Stage;

bool IsRunning(const Stage& stage) {
  const State state = stage.row.state;
  return stage.traffic.has_running_thread ||
         (state != State::kSleeping && state != State::kStopped);
}

// Whether the filter's input is written by its parent or a sibling. Such a filter does not make its
// ancestors busy: in `server | tee log` the shell is really waiting for the server, not for `tee`.
bool IsFedByFamily(const Pipeline& pipeline, const Stage& filter) {
  for (const End* input : filter.inputs) {
    for (const Stage* feeder : pipeline.FeedersOf(*input)) {
      if (feeder->row.pid == filter.row.ppid || feeder->row.ppid == filter.row.ppid) return true;
    }
  }
  return false;
}

struct Sorting {
  std::set<Pid> busy;
  // False while a running process may yet turn out to be busy, or to make its parent busy. For
  // example, a shell that has just forked `tee` has not yet given it its pipe.
  bool is_settled = true;
};

// A leftover is busy if any of these holds:
// - It is a filter, or has output waiting, or its descriptors are hidden from us.
// - It is cleaning up after a Ctrl-C that reached `interrupted_group`.
// - It is running, and has used `least_work_ms` of CPU time.
// - Its parent is busy, or it is an ancestor that waits for a process with work in hand.
Sorting SortLeftovers(const Pipeline& pipeline, Pid interrupted_group, double least_work_ms) {
  Sorting sorting;
  std::map<Pid, const Row*> rows;
  std::set<Pid> waiting, may_be_waiting;
  const auto add_ancestors = [&](const Row& row, std::set<Pid>& to) {
    for (Pid pid = row.ppid; rows.count(pid) && to.insert(pid).second;) pid = rows[pid]->ppid;
  };
  for (const Stage& stage : pipeline.parents_first()) {
    const Row& row = stage.row;
    // A script works through one short-lived child after another, so count the CPU time of the
    // children that the parent has already reaped.
    const double earlier_ms = rows.count(row.ppid) ? rows[row.ppid]->child_cpu_time_ms : 0;
    const double work_ms = std::max({row.cpu_time_ms, row.child_cpu_time_ms, earlier_ms, 0.0});
    rows[row.pid] = &row;
    const bool is_filter = !stage.inputs.empty();
    const bool is_under_busy = sorting.busy.count(row.ppid);
    const bool has_work = (IsRunning(stage) && work_ms >= least_work_ms) ||
                          pipeline.HasOutputWaiting(stage) ||
                          (is_filter && !is_under_busy && !IsFedByFamily(pipeline, stage));
    if (has_work || is_filter || is_under_busy || stage.traffic.is_withheld ||
        IsCleaningUp(row, interrupted_group, SIGINT)) {
      sorting.busy.insert(row.pid);
    } else if (IsRunning(stage)) {
      sorting.is_settled = false;
    }
    if (has_work || IsRunning(stage)) add_ancestors(row, has_work ? waiting : may_be_waiting);
  }
  sorting.busy.merge(waiting);
  for (const Pid pid : may_be_waiting) sorting.is_settled &= sorting.busy.count(pid) > 0;
  return sorting;
}

}  // namespace

bool IsCleaningUp(const Row& member, Pid group, int signal) {
  return group != kUnknown && member.pgid == group && !IgnoresSignal(member.pid, signal);
}

Leftovers::Leftovers(const Stdio& stdio, double linger_ms)
    : stdio_(stdio), linger_ms_(linger_ms), review_at_(ended_at_ + kSortPauseMs) {}

void Leftovers::StartClock() {
  if (!is_sorted_ || busy_.empty() || linger_.ends_at() != kNever) return;
  review_at_ = Now();
  linger_.Start();
}

bool Leftovers::Review(Members& members,
                       const std::function<Pid(const std::vector<Row>&)>& interrupted_group) {
  members.Look(kState | kTpgid | kCpuTime | kChildCpuTime);
  const std::vector<Row> rows = members.ParentsFirst();
  const Pipeline pipeline(rows, stdio_);
  const bool was_sorted = is_sorted_;
  if (was_sorted) {
    FollowBusy(pipeline);
  } else {
    Sort(pipeline, interrupted_group(rows), members.HasLookFailed());
  }
  const Pace before = std::exchange(pace_, Pace::kWorking);
  if (!busy_.empty()) {
    linger_.Watch(pipeline, busy_);
    if (Now() - linger_.active_at() >= kQuietMs) pace_ = Pace::kQuiet;
    if (Now() >= linger_.ends_at()) pace_ = Pace::kTimeUp;
  }
  const bool is_over = is_sorted_ && (busy_.empty() || is_time_up());
  review_at_ = is_over ? kNever : std::min(NextPoll(ended_at_), linger_.ends_at());
  return is_over || is_sorted_ != was_sorted || pace_ != before;
}

// Leaves the leftovers unsorted while one is runnable but has had too little CPU time to judge by,
// or while the table cannot be read (`is_blind`). That lasts at most as long as a busy one would
// get.
void Leftovers::Sort(const Pipeline& pipeline, Pid interrupted_group, bool is_blind) {
  const double waited_ms = Now() - ended_at_;
  const bool is_last_look = waited_ms >= std::max(linger_ms_, kLeastComputingMs);
  const double least_work_ms = waited_ms < kLeastComputingMs ? kNever : kLeastWorkMs;
  Sorting sorting = SortLeftovers(pipeline, interrupted_group, is_last_look ? 0 : least_work_ms);
  if (!is_last_look && (is_blind || !sorting.is_settled)) return;
  busy_ = std::move(sorting.busy);
  is_sorted_ = true;
  for (const Stage& stage : pipeline.parents_first()) {
    if (!busy_.count(stage.row.pid)) idle_.insert(stage.row.pid);
  }
}

// Sorts the processes born since the first sorting. A child of a busy process is busy. So is one
// that passes output on and has no idle parent, since its busy parent may have exited before we saw
// it.
void Leftovers::FollowBusy(const Pipeline& pipeline) {
  std::set<Pid> busy, idle;
  for (const Stage& stage : pipeline.parents_first()) {
    const Row& row = stage.row;
    const bool passes_output = !stage.inputs.empty() || pipeline.HasOutputWaiting(stage);
    const bool is_busy =
        busy_.count(row.pid) || busy.count(row.ppid) || (passes_output && !idle.count(row.ppid));
    (is_busy && !idle_.count(row.pid) ? busy : idle).insert(row.pid);
  }
  busy_ = std::move(busy);
  idle_ = std::move(idle);
}

}  // namespace proctable
