#ifndef PROCTABLE_LINUX_PASS_H_
#define PROCTABLE_LINUX_PASS_H_

#include <unordered_map>
#include <vector>

#include "backend.h"
#include "linux/pid_source.h"
#include "linux/procfs.h"
#include "posix/user_names.h"

namespace proctable {

using HeldFiles = std::unordered_map<Pid, Fd>;

// Those born since `after` was handed out are found by trying each number from this one on...
Pid FirstPidToTry(Pid after);
// ...unless the numbers have wrapped round on their way to `last`, or a listing would be cheaper.
bool AreFewEnoughToTry(Pid after, Pid last);

// Fills a table from /proc, and makes up for the fact that Linux cannot read one atomically.
class Pass {
 public:
  // Reads the columns of `query`, which must outlive it. `held_stats` are `stat` files that need
  // not be opened again.
  Pass(const Procfs& proc, const Query& query, Table& table, const HeldFiles* held_stats = nullptr);

  // For a read that is meant not to hold up the program's own thread.
  void SpareACore() { spared_cores_ = 1; }

  // Adds, replaces or removes the rows of `pids`.
  Error Read(const std::vector<Pid>& pids);

  // Lists /proc, and adds the rows of all who are `listed`.
  Error ReadListing(std::vector<Pid>& listed);

  // Adds, replaces or removes one row.
  Error Reread(Pid pid);

  // Reads what was born since `last_pid` was handed out, until nothing new appears. `listed` is the
  // directory as it was listed after that.
  Error ChaseBirths(Pid last_pid, std::vector<Pid> listed);

  // Rereads each row whose parent is missing or younger, as it has been reparented since.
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
