#ifndef PROCTABLE_KEEPER_DESCRIPTORS_H_
#define PROCTABLE_KEEPER_DESCRIPTORS_H_

#include <vector>

#include "posix/fd.h"

namespace proctable {

// Closes every descriptor but `sockets`, and leaves the working folder. They were inherited for the
// command's sake: our copy of a pipe would keep its reader from seeing end of file, and our working
// folder would keep its disk from being unmounted. The sockets move to the lowest numbers, so that
// an fd_set can hold them.
void LetGoOfAllBut(std::vector<Fd*> sockets);

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_DESCRIPTORS_H_
