// What this process was given when it started, for `proctable run` to hand on unchanged.
#ifndef PROCTABLE_POSIX_INHERITANCE_H_
#define PROCTABLE_POSIX_INHERITANCE_H_

#include <string>
#include <vector>

#include "backend.h"

namespace proctable {

// The inherited descriptors above stderr. Call it before the program opens any of its own.
//
// Node marks the low ones close-on-exec as it starts, so that flag cannot tell them from those of
// its event loops. The loops' own are left out by their kind: event queues, and pipes of which this
// process has both ends. Such a pipe is kept if it is shared, as make's jobserver is.
Error ListInheritedDescriptors(std::vector<int>& descriptors);

// The environment before Node changed it, each NAME=VALUE followed by a NUL. Empty if the system
// does not say.
std::string ReadFirstEnvironment();

}  // namespace proctable

#endif  // PROCTABLE_POSIX_INHERITANCE_H_
