#include "keeper/linger.h"

#include <algorithm>
#include <utility>

namespace proctable {
namespace {

using Stage = Pipeline::Stage;

// What a writer is assumed to have written when the system does not say: macOS counts no writes to
// a pipe, and Linux none by send() or splice(). A blocked writer is woken only when there is room
// for at least this much.
constexpr double kPageBytes = 4096;
// The limits on waiting without proof. A filter that works through what it has read ahead looks
// just like a chatty server whose stdin is a pipe at end of file. So we wait for at most
// kUnprovenLingers times lingerMs, at most kLongestUnprovenMs, and at most kMostUnprovenBytes of
// further output.
constexpr double kUnprovenLingers = 30;
constexpr double kLongestUnprovenMs = 30000;
constexpr double kMostUnprovenBytes = 16 << 20;
// Past those limits, the clock runs for this share of lingerMs after each write, and then stops
// while the writer is held up by its reader.
constexpr double kShareOfWrite = 0.25;
// A process that writes nothing, and uses less of a core than this, may only be running its timers.
constexpr double kLeastWorkingShare = 0.02;

// An upper bound on the output that the busy leftovers hold, in their memory and their inputs.
double MostHeldBy(const Pipeline& pipeline, const std::set<Pid>& busy) {
  double bytes = 0;
  for (const Stage& stage : pipeline.parents_first()) {
    if (!busy.count(stage.row.pid)) continue;
    bytes += OwnMemoryOf(stage.row.pid);
    for (const End* input : stage.inputs) bytes += std::max(input->unread_bytes, 0.0);
  }
  return bytes;
}

// True also if the system does not say how much is unread.
bool HasUnread(const Stage& stage) {
  return std::any_of(stage.inputs.begin(), stage.inputs.end(),
                     [](const End* input) { return input->unread_bytes != 0; });
}

}  // namespace

void Linger::Start() {
  if (ends_at_ == kNever) ends_at_ = Now() + linger_ms_;
}

void Linger::NoteProgress(const Pipeline& pipeline, double passed_ms) {
  const bool is_first = watched_at_ == kNever;
  std::map<Pid, Progress> progress;
  for (const auto& [row, traffic, inputs] : pipeline.parents_first()) {
    Progress now = {row.cpu_time_ms, traffic.written_bytes};
    const Progress before = is_first ? now : progress_[row.pid];
    const bool is_stalled = std::any_of(traffic.ends.begin(), traffic.ends.end(),
                                        [](const End& end) { return end.stall != End::kNo; });
    const double used_ms = now.cpu_time_ms - before.cpu_time_ms;
    const bool has_run = used_ms > 0 || row.state == State::kRunning;
    now.moved_bytes = std::max(now.written_bytes - before.written_bytes, 0.0);
    if (now.moved_bytes == 0 && has_run && (is_stalled || now.written_bytes == kUnknown)) {
      now.moved_bytes = kPageBytes;
    }
    now.has_worked = now.moved_bytes > 0 || used_ms > kLeastWorkingShare * passed_ms;
    now.may_have_worked = now.has_worked || (has_run && !traffic.awaits_events);
    now.is_writer = before.is_writer || is_stalled || now.moved_bytes > 0;
    const auto parent = progress.find(row.ppid);
    now.is_filter = (is_first ? !inputs.empty() : before.is_filter) ||
                    (parent != progress.end() && parent->second.is_filter);
    progress[row.pid] = now;
    if (!is_first) continue;
    for (const End* input : inputs) unread_bytes_[input->id] = input->unread_bytes;
  }
  progress_ = std::move(progress);
}

// Finds the filters that must finish, because nothing writes to their input except other such
// filters.
std::set<Pid> Linger::FindFinishing(const Pipeline& pipeline) const {
  std::set<Pid> finishing;
  const auto refills = [&](const Stage* feeder) {
    return progress_.at(feeder->row.pid).is_writer && !finishing.count(feeder->row.pid);
  };
  const auto runs_out = [&](const End* input) {
    const std::vector<const Stage*> feeders = pipeline.FeedersOf(*input);
    return std::none_of(feeders.begin(), feeders.end(), refills);
  };
  for (size_t before = SIZE_MAX; before != finishing.size();) {
    before = finishing.size();
    for (const auto& [row, traffic, inputs] : pipeline.parents_first()) {
      // A filter without an input has either read all of it, or is working for a parent that is a
      // filter. In the second case it finishes if the parent does.
      const bool has_end = inputs.empty() ? !IsFilter(row.ppid) || finishing.count(row.ppid)
                                          : std::any_of(inputs.begin(), inputs.end(), runs_out);
      if (has_end && IsFilter(row.pid)) finishing.insert(row.pid);
    }
  }
  return finishing;
}

// Returns whether a finishing filter has taken from an input since the last look.
bool Linger::NoteTaken(const Pipeline& pipeline, const Stage& filter) {
  bool has_taken = false;
  for (const End* input : filter.inputs) {
    const auto last = unread_bytes_.find(input->id);
    if (last == unread_bytes_.end() || input->unread_bytes == kUnknown) continue;
    const bool has_fallen = input->unread_bytes < last->second;
    // If nothing feeds the input, only a new low counts as progress, so this cannot go on for ever.
    // Each new low has the backlog measured afresh, which lets a filter write more than it holds,
    // as gunzip does.
    const bool is_fed = !pipeline.FeedersOf(*input).empty();
    if (has_fallen && !is_fed) backlog_bytes_.reset();
    if (has_fallen || is_fed) last->second = input->unread_bytes;
    has_taken |= has_fallen;
  }
  return has_taken;
}

void Linger::Watch(const Pipeline& pipeline, const std::set<Pid>& busy) {
  const double now = Now();
  const double passed_ms = now - std::min(watched_at_, now);
  NoteProgress(pipeline, passed_ms);
  watched_at_ = now;
  active_at_ = std::min(active_at_, now);
  const std::set<Pid> finishing = FindFinishing(pipeline);

  bool is_held_up = false, is_filtering = false;
  double moved_bytes = 0;  // the most by any stage; a sum would count the same data twice
  for (const Stage& stage : pipeline.parents_first()) {
    if (!busy.count(stage.row.pid)) continue;
    const Progress& progress = progress_.at(stage.row.pid);
    const bool is_finishing = finishing.count(stage.row.pid);
    const bool is_held = pipeline.IsHeldUp(stage, is_finishing);
    const bool has_taken = is_finishing && NoteTaken(pipeline, stage);
    const bool filters =
        (is_finishing || pipeline.HoldsUpFeeder(stage)) && progress.may_have_worked;
    if (has_taken) unproven_ms_ = 0;
    if (is_held || filters) moved_bytes = std::max(moved_bytes, progress.moved_bytes);
    if (is_held || progress.has_worked || HasUnread(stage)) active_at_ = now;
    is_held_up |= is_held;
    is_filtering |= filters || has_taken;
  }
  if (moved_bytes > 0) moved_at_ = now;
  if (is_held_up || is_filtering) {
    backlog_bytes_ = backlog_bytes_ ? *backlog_bytes_ - moved_bytes : MostHeldBy(pipeline, busy);
  }
  const bool is_proven = is_held_up && *backlog_bytes_ > 0;
  const bool is_paused = is_held_up && now - moved_at_ > kShareOfWrite * linger_ms_;
  if (!is_proven) unproven_ms_ += passed_ms;
  const bool is_believed =
      (is_held_up || is_filtering) && *backlog_bytes_ > -kMostUnprovenBytes &&
      unproven_ms_ < std::min(kUnprovenLingers * linger_ms_, kLongestUnprovenMs);
  if (is_proven || is_believed) {
    ends_at_ = std::max(ends_at_, now + linger_ms_);
  } else if (is_paused) {
    ends_at_ += passed_ms;
  }
}

}  // namespace proctable
