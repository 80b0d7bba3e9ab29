#ifndef PROCTABLE_KEEPER_DESCRIPTORS_H_
#define PROCTABLE_KEEPER_DESCRIPTORS_H_

#include <vector>

#include "posix/fd.h"

namespace proctable {

// Closes all that this process inherited for the command: a copy of a pipe would withhold its end
// from the reader, and a directory would keep a disk busy. The sockets stay open, and move down to
// where an fd_set can hold them.
void LetGoOfAllBut(std::vector<Fd*> sockets);

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_DESCRIPTORS_H_
