#ifndef PROCTABLE_KEEPER_START_H_
#define PROCTABLE_KEEPER_START_H_

#include "backend.h"
#include "keeper/request.h"
#include "posix/fd.h"

namespace proctable {

// A keeper's whole life: starts the command, answers the owner on `socket`, and keeps the tree.
// `stand_in` is a socket under contain(), and else empty.
void Keep(Request request, Pid owner, Fd socket, Fd stand_in);

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_START_H_
