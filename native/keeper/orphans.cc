#include "keeper/orphans.h"

#ifdef __linux__

#include <sys/prctl.h>

#include <csignal>

#include "linux/mark.h"
#include "linux/procfs.h"
#include "linux/row.h"
#include "linux/tree.h"

namespace proctable {

bool AdoptOrphans() { return prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0; }

void MarkChild(Pid pid) {
  Procfs proc;
  Row row;
  if (!proc.Open() && !ReadRow(proc, pid, {}, row)) (void)WriteMark(pid, MarkOf(pid, row.start));
}

bool BearsMarkOf(const Row& row, Pid pid, uint64_t start) {
  return row.mark == static_cast<double>(MarkOf(pid, start));
}

void KillChildren() {
  Procfs proc;
  std::vector<Pid> children;
  if (proc.Open() || ReadChildren(proc, getpid(), 1, children)) return;
  // A child keeps its number until we reap it, so these reach no stranger. The youngest come last
  // in the list, and are the likeliest to be forking.
  for (auto child = children.rbegin(); child != children.rend(); ++child) {
    kill(*child, SIGKILL);
    (void)SignalGroup(*child, SIGKILL);
  }
}

bool AreChildrenDead() {
  Procfs proc;
  std::vector<Pid> children, children_after;
  if (proc.Open() || ReadChildren(proc, getpid(), 1, children)) return false;
  for (const Pid child : children) {
    Table table;
    if (ReadTable({Scope::kPids, {child}}, table) || table.rows.empty()) return false;
    if (table.rows.front().state != State::kZombie) return false;
  }
  // One that died after the first listing has handed its children to us.
  return !ReadChildren(proc, getpid(), 1, children_after) && children_after == children;
}

}  // namespace proctable

#else

namespace proctable {

bool AdoptOrphans() { return false; }

void MarkChild(Pid /*pid*/) {}

bool BearsMarkOf(const Row& /*row*/, Pid /*pid*/, uint64_t /*start*/) { return false; }

void KillChildren() {}

bool AreChildrenDead() { return false; }

}  // namespace proctable

#endif
