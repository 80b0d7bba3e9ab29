#include "keeper/leftovers.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace proctable {
namespace {

// One that has used less is only waiting for its turn to start.
constexpr double kLeastWorkMs = 10;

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

}  // namespace

Stdio ReadOwnStdio() { return {OwnStream(0), OwnStream(1), OwnStream(2)}; }

bool IsCleaningUp(const Row& member, Pid group, int signal) {
  return group != kUnknown && member.pgid == group && !IgnoresSignal(member.pid, signal);
}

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

}  // namespace proctable
