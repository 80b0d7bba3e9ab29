#ifndef PROCTABLE_LINUX_HOST_H_
#define PROCTABLE_LINUX_HOST_H_

#include "backend.h"
#include "linux/procfs.h"

namespace proctable {

// The processes and threads created on this machine since it booted; 0 when unknown.
uint64_t CountForks(const Procfs& proc);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_HOST_H_
