#ifndef PROCTABLE_DARWIN_DESCRIPTORS_H_
#define PROCTABLE_DARWIN_DESCRIPTORS_H_

#include <vector>

#include "backend.h"
#include "darwin/xnu.h"

namespace proctable {

// Replaces `descriptors` with those of whoever holds `pid`. EPERM for another user's process.
Error ListDescriptors(Pid pid, std::vector<proc_fdinfo>& descriptors);

}  // namespace proctable

#endif  // PROCTABLE_DARWIN_DESCRIPTORS_H_
