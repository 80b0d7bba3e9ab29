// The stream: evidence of descent that needs no set-up. Node makes a socket pair for each piped
// stream of a child, keeps the near end, and gives the far end to that child alone.
#ifndef PROCTABLE_POSIX_STREAMS_H_
#define PROCTABLE_POSIX_STREAMS_H_

#include <vector>

#include "backend.h"

namespace proctable {

// Leaves in `pids` those whose stdout or stderr is the far end of one of our sockets `near_ends`.
// It leaves none where the system does not tell. Implemented in linux/ and darwin/.
Error KeepWriters(const std::vector<int>& near_ends, std::vector<Pid>& pids);

}  // namespace proctable

#endif  // PROCTABLE_POSIX_STREAMS_H_
