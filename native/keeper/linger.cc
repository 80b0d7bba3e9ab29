#include "keeper/linger.h"

#include <algorithm>
#include <utility>

namespace proctable {
namespace {

using Stage = Pipeline::Stage;

// macOS counts no writes to a pipe, and Linux none by send() or splice(). A writer that was waiting
// is woken for no less than this.
constexpr double kPageBytes = 4096;
// A filter that works through what it has read ahead looks just like a server whose stdin is a pipe
// at its end. So it is believed for this many times lingerMs, and for no longer than the second.
constexpr double kUnprovenLingers = 30;
constexpr double kLongestUnprovenMs = 30000;
// After its backlog a writer pays for this share of lingerMs at each write, however long it waits.
constexpr double kShareOfWrite = 0.25;

double MostHeldBy(const Pipeline& pipeline, const std::set<Pid>& busy) {
  double bytes = 0;
  for (const Stage& stage : pipeline.parents_first()) {
    if (!busy.count(stage.row.pid)) continue;
    bytes += OwnMemoryOf(stage.row.pid);
    for (const End* input : stage.inputs) bytes += std::max(input->unread_bytes, 0.0);
  }
  return bytes;
}

}  // namespace

void Linger::Start() {
  if (ends_at_ == kNever) ends_at_ = Now() + linger_ms_;
}

void Linger::NoteProgress(const Pipeline& pipeline) {
  std::map<Pid, Progress> progress;
  for (const auto& [row, traffic, inputs] : pipeline.parents_first()) {
    Progress now = {row.cpu_time_ms, traffic.written_bytes};
    const Progress before = watched_at_ == kNever ? now : progress_[row.pid];
    const bool is_stalled = std::any_of(traffic.ends.begin(), traffic.ends.end(),
                                        [](const End& end) { return end.stall != End::kNo; });
    now.has_run = now.cpu_time_ms > before.cpu_time_ms || row.state == State::kRunning;
    now.moved_bytes = std::max(now.written_bytes - before.written_bytes, 0.0);
    if (now.moved_bytes == 0 && now.has_run && (is_stalled || now.written_bytes == kUnknown)) {
      now.moved_bytes = kPageBytes;
    }
    now.is_writer = before.is_writer || is_stalled || now.moved_bytes > 0;
    progress[row.pid] = now;
  }
  progress_ = std::move(progress);
}

// The filters whose input must run out, as only other such filters write to it.
std::set<Pid> Linger::FindFinishing(const Pipeline& pipeline) const {
  std::set<Pid> finishing;
  const auto refills = [&](const Stage* feeder) {
    return progress_.at(feeder->row.pid).is_writer && !finishing.count(feeder->row.pid);
  };
  const auto runs_out = [&](const End* input) {
    const std::vector<const Stage*> feeders = pipeline.FeedersOf(*input);
    return unread_bytes_.count(input->id) && std::none_of(feeders.begin(), feeders.end(), refills);
  };
  for (size_t before = SIZE_MAX; before != finishing.size();) {
    before = finishing.size();
    for (const Stage& stage : pipeline.parents_first()) {
      if (std::any_of(stage.inputs.begin(), stage.inputs.end(), runs_out)) {
        finishing.insert(stage.row.pid);
      }
    }
  }
  return finishing;
}

void Linger::Watch(const Pipeline& pipeline, const std::set<Pid>& busy) {
  const double now = Now();
  NoteProgress(pipeline);
  if (watched_at_ == kNever) {
    watched_at_ = now;
    for (const Stage& stage : pipeline.parents_first()) {
      for (const End* input : stage.inputs) unread_bytes_[input->id] = input->unread_bytes;
    }
  }
  const double passed_ms = now - std::exchange(watched_at_, now);
  const std::set<Pid> finishing = FindFinishing(pipeline);

  bool is_held_up = false, is_filtering = false;
  double moved_bytes = 0;  // by one stage, as each passes on the same data
  for (const Stage& stage : pipeline.parents_first()) {
    const bool is_finishing = finishing.count(stage.row.pid);
    const bool is_held = pipeline.IsHeldUp(stage, is_finishing);
    if (!busy.count(stage.row.pid) || !(is_finishing || is_held)) continue;
    const Progress& progress = progress_.at(stage.row.pid);
    is_held_up |= is_held;
    is_filtering |= is_finishing && progress.has_run;
    moved_bytes = std::max(moved_bytes, progress.moved_bytes);
    for (const End* input : stage.inputs) {
      const auto last = unread_bytes_.find(input->id);
      if (!is_finishing || last == unread_bytes_.end() || input->unread_bytes == kUnknown) continue;
      const bool has_fallen = input->unread_bytes < last->second;
      // With no feeder only a new low counts, so this cannot go on for ever. That lets a filter
      // write more than it holds, as gunzip does.
      const bool is_fed = !pipeline.FeedersOf(*input).empty();
      if (has_fallen) unproven_ms_ = 0;
      if (has_fallen && !is_fed) backlog_bytes_.reset();
      if (has_fallen || is_fed) last->second = input->unread_bytes;
    }
  }
  if (moved_bytes > 0) moved_at_ = now;
  if (!is_held_up) unproven_ms_ += passed_ms;
  is_filtering &= unproven_ms_ < std::min(kUnprovenLingers * linger_ms_, kLongestUnprovenMs);
  if (!is_held_up && !is_filtering) return;

  backlog_bytes_ = backlog_bytes_ ? *backlog_bytes_ - moved_bytes : MostHeldBy(pipeline, busy);
  if (*backlog_bytes_ > 0) {
    ends_at_ = std::max(ends_at_, now + linger_ms_);
  } else if (is_held_up && now - moved_at_ > kShareOfWrite * linger_ms_) {
    ends_at_ += passed_ms;
  }
}

}  // namespace proctable
