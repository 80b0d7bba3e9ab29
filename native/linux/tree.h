#ifndef PROCTABLE_LINUX_TREE_H_
#define PROCTABLE_LINUX_TREE_H_

#include "backend.h"
#include "linux/procfs.h"

namespace proctable {

// Appends the children of every thread of `pid`. The kernel may skip one while its siblings exit.
// ENOENT when the process is gone, or the kernel has no `children` files.
Error ReadChildren(const Procfs& proc, Pid pid, int32_t threads, std::vector<Pid>& children);

// Reads the query's processes and their descendants, and nothing else. ENOTSUP when only a full
// pass can do it: the kernel has no `children` files, or the trees would not hold still.
Error ReadTrees(const Procfs& proc, const Query& query, Table& table);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_TREE_H_
