// Under contain(), another library does the spawning, and takes the process that it gets for the
// command. That process cannot be the keeper, which has to outlive a SIGKILL meant for the command:
//
//   owner - stand-in - keeper - command
//
// The stand-in sends the keeper one byte when the command may start, and then each signal that it
// gets, as one byte. The keeper sends back the command's status as a Report, followed by kEmpty if
// the keeper is exiting too.
#ifndef PROCTABLE_KEEPER_STAND_IN_H_
#define PROCTABLE_KEEPER_STAND_IN_H_

#include <string>

#include "backend.h"
#include "keeper/protocol.h"

namespace proctable {

// Fetches the request from the owner, has a keeper run it, and ends as the command does.
[[noreturn]] void StandIn(Pid owner, const std::string& address, Ticket ticket);

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_STAND_IN_H_
