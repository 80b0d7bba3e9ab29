#ifndef PROCTABLE_LINUX_PASS_H_
#define PROCTABLE_LINUX_PASS_H_

#include <map>
#include <vector>

#include "backend.h"
#include "linux/pid_source.h"
#include "linux/procfs.h"
#include "posix/user_names.h"

namespace proctable {

using HeldFiles = std::map<Pid, Fd>;

// Processes born since the PID `after` was handed out are found by trying each PID from this one
// on. It lies a little before `after`, for the forks that were then in flight.
Pid FirstPidToTry(Pid after);
// Whether to try each PID up to `last`. False if the PIDs have wrapped round since `after`, or if
// there are so many that listing /proc is cheaper.
bool AreFewEnoughToTry(Pid after, Pid last);

// Fills a table from /proc, and makes up for the fact that Linux cannot read one atomically.
class Pass {
 public:
  // Reads the columns of `query`, which must outlive it. `held_stats` are the `stat` files that the
  // caller keeps open, by PID.
  Pass(const Procfs& proc, const Query& query, Table& table, const HeldFiles* held_stats = nullptr);

  // Uses one thread fewer, so that a background read leaves a core for the program's own thread.
  void SpareACore() { spared_cores_ = 1; }

  // Adds, replaces or removes the rows of `pids`.
  Error Read(const std::vector<Pid>& pids);

  // Lists /proc into `listed`, and adds the row of each process in it.
  Error ReadListing(std::vector<Pid>& listed);

  // Adds, replaces or removes one row.
  Error Reread(Pid pid);

  // Reads the processes born since `last_pid` was handed out, until no new one appears. `listed` is
  // a listing of /proc that was made after `last_pid` was read.
  Error ChaseBirths(Pid last_pid, std::vector<Pid> listed);

  // Rereads each row whose parent is missing or younger than it. Its parent has died since the row
  // was read, so the process has a new one.
  Error RepairLinks();

  const Row* Find(Pid pid) const { return FindRow(table_.rows, pid); }

 private:
  struct Share;

  Error ReadOne(Pid pid, Row& row) const;
  void NameUser(Row& row);
  Error ReadShare(PidSource& source, Share& share) const;
  Error ReadFrom(PidSource& source, std::vector<Pid>& taken);
  Error ReadNumbers(Pid after, Pid last);
  Error Relist(Pid after, Pid last, std::vector<Pid>& listed, bool& found);

  const Procfs& proc_;
  const Query& query_;
  Table& table_;
  const HeldFiles* const held_stats_;
  int spared_cores_ = 0;
  UserNames users_;
};

}  // namespace proctable

#endif  // PROCTABLE_LINUX_PASS_H_
