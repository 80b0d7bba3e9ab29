#ifndef PROCTABLE_LINUX_HOST_H_
#define PROCTABLE_LINUX_HOST_H_

#include "backend.h"
#include "linux/procfs.h"

namespace proctable {

// False where the kernel does not tell.
bool ReadPidClock(const Procfs& proc, PidClock& clock);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_HOST_H_
