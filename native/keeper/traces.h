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
  // False if a process ended before we could check its traces. It may have been a stray, and have
  // left a child.
  bool is_complete = true;
};

class Traces {
 public:
  // Call these two before the command starts. A subreaper needs neither.
  void LayTag();
  void HoldStream(int fd);

  // Call this once the command has started. If `start` is 0, SeekIn() finds no strays.
  void Begin(Pid command, uint64_t start, bool is_marked);

  // The descriptors that the keeper must keep open for the tag and the streams.
  std::vector<Fd*> descriptors();

  // Seeks strays by all three traces, among the rows of the whole table.
  Error SeekIn(const Table& table, const RowsByPid& members, Strays& strays);

  // Seeks strays by the mark alone, among the processes born since the last call. Linux only.
  Error SeekNewborns(const RowsByPid& members, Strays& strays);

  // Reads the kernel's count of forks, once, shortly after the command's start. With it a much
  // later search can prove that the PIDs have not wrapped round, and so try only the new ones. The
  // delay saves a short command that read. Returns when to call again, or kNever.
  double CountForksIfDue();

  // Call this between looks. It drops the marks of members that have been gone for two looks, which
  // would otherwise pile up in a tree that forks a lot.
  void ForgetOldMarks();

  // A stream is idle once no member has it as an output. We must close our copy then, because its
  // reader gets no end of file while we hold it.
  bool HoldsIdleStream(const RowsByPid& members) const;
  void LetGoOfIdleStreams(const RowsByPid& members);

 private:
  // A socket that we keep open. macOS reuses the id of a closed socket, so an id proves something
  // only while we hold a copy.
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
  // Each mark of ours, with the start of the member that it names: from this look and the one
  // before.
  std::map<double, uint64_t> marks_, older_marks_;
  Held tag_;
  int tag_number_ = -1;
  std::vector<Held> streams_;
  // By PID and start: processes found to have no trace. A trace is inherited at birth, so they
  // need not be checked again.
  std::set<std::pair<Pid, uint64_t>> strangers_;
  Pid searched_until_ = 0;
  double searched_at_ = Now();
  double count_at_ = kNever;
  PidClock counted_;  // as of `searched_at_` or earlier; all zero if it was not read
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_TRACES_H_
