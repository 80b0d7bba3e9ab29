// What the owner and the keeper say over their socket. src/system/containers/keeper-protocol.ts is
// the twin.
//
// The owner sends a request. The keeper sends kKeeper, starts the command, and answers with
// kFailed, kContained or kStarted. From then on the owner sends orders and the keeper reports. The
// end of the stream is the owner's death.
//
// Under contain() a stand-in first connects and sends its ticket, for which it gets the request.
// The keeper that it forks takes over the socket.
#ifndef PROCTABLE_KEEPER_PROTOCOL_H_
#define PROCTABLE_KEEPER_PROTOCOL_H_

#include <cstdint>

namespace proctable {

// Names one call of contain(). Only a child of the owner may present it, and only once.
using Ticket = uint32_t;

// A request is a series of fields, each a tag, text and a NUL, and then one more NUL. It does not
// travel in the keeper's arguments, which every user can read and `pkill -f` would match.
enum class Field : char {
  kFile = 'f',
  kArgument = 'a',
  kOwnEnvironment = 'E',  // without it the command inherits the keeper's
  kVariable = 'e',
  kCwd = 'c',
  kUid = 'u',
  kGid = 'g',
  kDetached = 'd',
  kPoliteSignal = 's',
  kGraceMs = 'w',
  kConfirmMs = 'W',
  kLingerMs = 'l',
  kNeverForce = 'n',
};

enum class Order : char {
  kBegin = 'b',        // the owner has identified the command, which may now be reaped
  kInterrupted = 'i',  // the owner is exiting, perhaps in answer to a Ctrl-C
  kKillAll = 'k',
  kRelease = 'r',
};

struct Report {
  enum Kind : int64_t {
    kKeeper,     // the keeper's PID
    kContained,  // the command's PID; every orphan will come to the keeper
    kStarted,    // the command's PID; orphans can only be looked for
    kFailed,     // errno
    kExited,     // the command's exit code
    kSignalled,  // the signal that ended the command
    kBusy,       // the PID of a leftover that is to get time to finish
    kSorted,     // there is no more kBusy to come
    kEmpty,      // the keeper's last word: the CPU time of all that it reaped, in microseconds
  };

  Kind kind;
  int64_t value;
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_PROTOCOL_H_
