#include "keeper/orphans.h"

#ifdef __linux__

#include <sys/prctl.h>

#include <csignal>

#include "linux/procfs.h"
#include "linux/tree.h"

namespace proctable {

bool AdoptOrphans() { return prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0; }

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

}  // namespace proctable

#else

namespace proctable {

bool AdoptOrphans() { return false; }

void KillChildren() {}

}  // namespace proctable

#endif
