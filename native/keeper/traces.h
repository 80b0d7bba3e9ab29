// Finds the strays: the descendants that have gone to another adopter than the keeper. Without a
// subreaper that is every orphan, and with one those of a PID namespace that a member has entered.
// Three traces of descent outlast a parent:
//
// - The mark names a member. On Linux all its descendants inherit it, and on macOS its children.
// - The tag is a descriptor that is good for nothing, and that only the command is given. A shell
//   passes it on, wherever it sends the output.
// - The stream is a stdout or stderr that was made for the command alone. It is passed on also by
//   programs that close all other descriptors, as Node and Python do.
#ifndef PROCTABLE_KEEPER_TRACES_H_
#define PROCTABLE_KEEPER_TRACES_H_

#include <map>
#include <set>
#include <vector>

#include "backend.h"
#include "keeper/clock.h"
#include "posix/fd.h"

namespace proctable {

using RowsByPid = std::map<Pid, Row>;

struct Strays {
  std::vector<Row> rows;
  // False if a process ended before it could be judged, and so may have left a child.
  bool are_all = true;
};

class Traces {
 public:
  // Both are to be called before the command starts, and are needless for a subreaper.
  void LayTag();
  void HoldStream(int fd);

  // Without the command's start nobody is traced.
  void Begin(Pid command, uint64_t start, bool is_marked);

  // Those that must stay open.
  std::vector<Fd*> descriptors();

  // Among the rows of the whole table.
  Error SeekIn(const Table& table, const RowsByPid& members, Strays& strays);

  // By the mark alone, among those born since the last call. Linux only.
  Error SeekNewborns(const RowsByPid& members, Strays& strays);

  // Reads the kernel's count of forks once, so that however late the next search comes, it need try
  // only the newborns. A short command is spared that read. Returns when to call again, if ever.
  double CountForksIfDue();

  // To be called between looks, so that the marks of a busy tree take no more and more.
  void ForgetOldMarks();

  // While we hold a stream its reader gets no end of file, so we must not outlast its writers.
  bool HoldsIdleStream(const RowsByPid& members) const;
  void LetGoOfIdleStreams(const RowsByPid& members);

 private:
  // macOS gives a closed socket's id to the next one, so an id counts only while we hold its
  // socket.
  struct Held {
    Fd copy;
    uint64_t id = 0;

    bool IsAt(Pid pid, int fd) const;
    bool IsOutputOf(Pid pid) const;
    bool IsIdle(const RowsByPid& members) const;
  };

  bool MayHaveLapped();
  void NoteMarkOf(const Row& member);
  bool IsOurMark(double mark, uint64_t bearers_start) const;

  Pid command_ = 0;
  uint64_t start_ = 0;
  bool is_marked_ = false;
  // The start of the member that each names: as of this look, and of the one before.
  std::map<double, uint64_t> marks_, older_marks_;
  Held tag_;
  int tag_number_ = -1;
  std::vector<Held> streams_;
  std::set<std::pair<Pid, uint64_t>>
      strangers_;  // a trace is had from birth, so each is tried once
  Pid searched_until_ = 0;
  double searched_at_ = Now();
  double count_at_ = kNever;
  PidClock counted_;  // as of `searched_at_` or earlier; with no lap if it was not read
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_TRACES_H_
