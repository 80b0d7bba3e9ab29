#ifndef PROCTABLE_LINUX_TREE_H_
#define PROCTABLE_LINUX_TREE_H_

#include <map>
#include <set>
#include <vector>

#include "backend.h"
#include "linux/pass.h"
#include "linux/procfs.h"

namespace proctable {

// Tells the caller to read the whole table instead, as when the kernel has no `children` files or
// the tree keeps changing.
constexpr Error kNeedsFullPass{ENOTSUP, "read"};

// Appends the children of every thread of `pid`. The kernel may skip one while its siblings exit.
// ENOENT when the process is gone, or the kernel has no `children` files.
Error ReadChildren(const Procfs& proc, Pid pid, int32_t threads, std::vector<Pid>& children);

// Adds processes and their descendants to a pass, by following the kernel's lists of children.
class Walk {
 public:
  Walk(const Procfs& proc, Pass& pass) : proc_(proc), pass_(pass) {}

  Error Add(std::vector<Pid> pids);

  // Reads the lists again until none has changed. The kernel skips a child only when one that it
  // has already listed leaves, so a list that reads the same twice is complete.
  Error Settle();

  // Whether the walk has tried this PID, even if no process was there.
  bool Has(Pid pid) const { return visited_.count(pid); }
  const std::set<Pid>& visited() const { return visited_; }

  // The process whose list names `child`, or kUnknown.
  Pid ParentOf(Pid child) const;

 private:
  Error ListChildren(Pid parent, std::vector<Pid>& children);

  const Procfs& proc_;
  Pass& pass_;
  std::set<Pid> visited_;
  std::map<Pid, std::vector<Pid>> lists_;  // by parent, each ascending
};

// Reads the query's processes and their descendants, and nothing else, or fails with
// kNeedsFullPass.
Error ReadTrees(const Procfs& proc, const Query& query, Table& table);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_TREE_H_
