#include "keeper/traces.h"

#include <algorithm>

#include "keeper/orphans.h"
#include "posix/socket_pair.h"

namespace proctable {
namespace {

// Away from the numbers that scripts pick and shells use, and below macOS's usual limit of 256.
constexpr int kLowestTagNumber = 137;
// For a command that has lasted this long, the cost of reading the count of forks is negligible.
constexpr double kCountAfterMs = 20;

// Init, and our ancestors, any of which may be a subreaper.
std::set<Pid> AdoptersIn(const Table& table) {
  std::set<Pid> adopters = {1};
  const Row* row = FindRow(table.rows, getpid());
  while (row && adopters.insert(row->ppid).second) row = FindRow(table.rows, row->ppid);
  return adopters;
}

}  // namespace

bool Traces::Held::IsAt(Pid pid, int fd) const { return id != 0 && SocketAt(pid, fd) == id; }

bool Traces::Held::IsOutputOf(Pid pid) const {
  return IsAt(pid, STDOUT_FILENO) || IsAt(pid, STDERR_FILENO);
}

bool Traces::Held::IsIdle(const RowsByPid& members) const {
  return std::none_of(members.begin(), members.end(),
                      [this](const auto& it) { return IsOutputOf(it.first); });
}

// The tag is a socket, because a stranger could open a pipe or a file through /proc/PID/fd.
void Traces::LayTag() {
  Fd one, other;
  if (OpenSocketPair(one, other)) return;
  tag_.copy = Fd(fcntl(one.get(), F_DUPFD, kLowestTagNumber));
  tag_number_ = tag_.copy.get();
  tag_.id = SocketAt(getpid(), tag_number_);
}

void Traces::HoldStream(int fd) {
  Fd copy(fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (copy) streams_.push_back({std::move(copy), SocketAt(getpid(), fd)});
}

void Traces::Begin(Pid command, uint64_t start, bool is_marked) {
  command_ = searched_until_ = command;
  start_ = start;
  is_marked_ = is_marked;
  if (is_marked) count_at_ = Now() + kCountAfterMs;
  ForgetOldMarks();
}

std::vector<Fd*> Traces::descriptors() {
  std::vector<Fd*> all = {&tag_.copy};
  for (Held& held : streams_) all.push_back(&held.copy);
  return all;
}

void Traces::NoteMarkOf(const Row& member) {
  const double mark = MarkThatNames(member);
  if (mark != kUnknown) marks_[mark] = member.start;
}

void Traces::ForgetOldMarks() {
  older_marks_ = std::exchange(marks_, {});
  Row command;
  command.pid = command_;
  command.start = start_;
  NoteMarkOf(command);
}

// Anyone can copy a mark, but no descendant is older than its ancestor.
bool Traces::IsOurMark(double mark, uint64_t bearers_start) const {
  for (const auto* marks : {&marks_, &older_marks_}) {
    const auto named = marks->find(mark);
    if (named != marks->end() && bearers_start >= named->second) return true;
  }
  return false;
}

Error Traces::SeekIn(const Table& table, const RowsByPid& members, Strays& strays) {
  if (start_ == 0) return {};
  struct Candidate {
    const Row* row;
    bool has_tag;
    bool has_stream;
  };
  std::vector<Candidate> candidates;
  std::set<std::pair<Pid, uint64_t>> strangers;
  Query query{Scope::kPids, {}, kMark | kVersion};
  const Pid self = getpid();
  for (const Row& row : table.rows) {
    if (members.count(row.pid)) {
      query.pids.push_back(row.pid);
    } else if (strangers_.count({row.pid, row.start})) {
      strangers.emplace(row.pid, row.start);
    } else if (row.start >= start_ && row.pid != self) {
      const auto is_output = [&](const Held& held) { return held.IsOutputOf(row.pid); };
      candidates.push_back({&row, tag_.IsAt(row.pid, tag_number_),
                            std::any_of(streams_.begin(), streams_.end(), is_output)});
      query.pids.push_back(row.pid);
    }
  }

  // Read the marks. An unchanged start time also proves that the PID was not reused while its
  // descriptors were read above.
  Table later;
  if (Error error = ReadTable(query, later)) return error;
  for (const Row& row : later.rows) {
    const auto member = members.find(row.pid);
    if (member != members.end() && member->second.start == row.start) NoteMarkOf(row);
  }
  const std::set<Pid> adopters = AdoptersIn(table);
  for (const auto& [earlier, has_tag, has_stream] : candidates) {
    const Row* row = FindRow(later.rows, earlier->pid);
    if (row && row->start != earlier->start) row = nullptr;
    // The stream counts only on an orphan. An outside server may have been handed it, and have
    // passed it to a child of its own.
    if (row && (has_tag || IsOurMark(row->mark, row->start) ||
                (has_stream && adopters.count(row->ppid)))) {
      strays.rows.push_back(*row);
      continue;
    }
    const bool has_ended = !row || row->state == State::kZombie || row->exiting;
    if (has_ended && earlier->state != State::kZombie) strays.is_complete = false;
    if (row && !has_stream) strangers.emplace(row->pid, row->start);
  }
  // Remember the strangers only if no stray was found. Some of them may be a new stray's children,
  // who bear its mark, and we learn that mark only now.
  if (strays.rows.empty()) strangers_ = std::move(strangers);
  for (const Row& row : strays.rows) NoteMarkOf(row);
  return {};
}

double Traces::CountForksIfDue() {
  if (Now() < count_at_) return count_at_;
  if (!ReadPidClock(counted_) || Now() - searched_at_ >= kShortestLapMs) counted_ = {};
  return count_at_ = kNever;
}

// Whether the PIDs may have come full circle since the last search.
bool Traces::MayHaveLapped() {
  if (Now() - searched_at_ < kShortestLapMs) return false;
  const PidClock before = std::exchange(counted_, {});
  if (!ReadPidClock(counted_)) return true;
  return static_cast<int64_t>(counted_.forks - before.forks) >= std::min(before.lap, counted_.lap);
}

Error Traces::SeekNewborns(const RowsByPid& members, Strays& strays) {
  if (!is_marked_) return {};
  for (const auto& [pid, row] : members) NoteMarkOf(row);
  const double began = Now();
  if (MayHaveLapped()) searched_until_ = 0;
  Pid until = searched_until_;
  const auto is_wanted = [&](Pid pid, double mark) {
    return !members.count(pid) && IsOurMark(mark, UINT64_MAX);
  };
  Query query{Scope::kPids, {}, kMark};
  if (Error error = ListMarked(until, is_wanted, query.pids)) return error;
  Table table;
  if (Error error = query.pids.empty() ? Error{} : ReadTable(query, table)) return error;
  strays.is_complete = table.rows.size() == query.pids.size();
  for (Row& row : table.rows) {
    if (IsOurMark(row.mark, row.start)) strays.rows.push_back(std::move(row));
  }
  searched_until_ = until;
  searched_at_ = began;
  return {};
}

bool Traces::HoldsIdleStream(const RowsByPid& members) const {
  return std::any_of(streams_.begin(), streams_.end(),
                     [&](const Held& held) { return held.IsIdle(members); });
}

void Traces::LetGoOfIdleStreams(const RowsByPid& members) {
  const auto is_idle = [&](const Held& held) { return held.IsIdle(members); };
  streams_.erase(std::remove_if(streams_.begin(), streams_.end(), is_idle), streams_.end());
}

}  // namespace proctable
