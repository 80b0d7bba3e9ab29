// The mark: evidence of descent that survives fork, exec, setsid and a cleared environment. It is
// kept in the soft RLIMIT_LOCKS, which every process inherits, its user may set from outside, and
// nothing enforces.
//
// A mark names the process that was marked: its PID in the low 22 bits, and above them the low 31
// bits of its start. src/members/traces.ts computes the same value.
#ifndef PROCTABLE_LINUX_MARK_H_
#define PROCTABLE_LINUX_MARK_H_

#include "backend.h"
#include "linux/procfs.h"

namespace proctable {

uint64_t MarkOf(Pid pid, uint64_t start);

// The PID of the process that a Row::mark names. kUnknown if there is no mark.
Pid MarkedPid(double mark);

// Leaves `mark` alone if the process has none, or we may not signal it. ESRCH if it is gone.
Error ReadMark(const Procfs& proc, Pid pid, double& mark);

// ReadMark() without the check that we may signal the process, which halves the cost of a search.
Error ReadAnyonesMark(const Procfs& proc, Pid pid, double& mark);

// Replaces any earlier mark. EEXIST if someone has set a real limit, and EOVERFLOW if the
// kernel cannot hold a mark.
Error WriteMark(Pid pid, uint64_t mark);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_MARK_H_
