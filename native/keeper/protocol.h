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
  kOwnOutput = 'O',    // this descriptor is a stream that nobody else was given
  kNonBlocking = 'N',  // this descriptor was, until libuv started the keeper
  kPoliteSignal = 's',
  kTimeoutMs = 't',
  kAskMs = 'A',
  kGraceMs = 'w',
  kConfirmMs = 'W',
  kLingerMs = 'l',
  kNeverForce = 'n',
  kMaySpare = 'S',
};

// An order is a letter, after its numbers if it has any: "12,3456s". A process is named by its PID
// and its start.
enum class Order : char {
  kBegin = 'b',    // the owner has read the command's start, so the keeper may reap it
  kClaim = 'c',    // the owner begins a kill with this signal, and waits for kGranted
  kOwed = 'o',     // this process is to die, and has yet to get the polite signal
  kAsked = 'a',    // this process has had the polite signal
  kSpared = 's',   // this process is to live
  kGone = 'g',     // this process is dead, and no live one is traced to it
  kUnclaim = 'u',  // the owner's kills have ended
  kDue = 'd',      // the tree is to end now, and the owner may be unable to see to it
  kExiting = 'x',  // the owner is exiting; with 1, perhaps in answer to a Ctrl-C
  kKillAll = 'k',
  kRelease = 'r',
};

// How the busy leftovers are getting on.
enum class Pace { kWorking, kQuiet, kTimeUp };

struct Report {
  enum Kind : int64_t {
    kKeeper,     // the keeper's PID
    kContained,  // the command's PID; every orphan will come to the keeper
    kStarted,    // the command's PID; orphans can only be looked for
    kFailed,     // errno
    kExited,     // the command's exit code
    kSignalled,  // the signal that ended the command
    kListed,     // a PID of the list that the next report ends
    kBusy,       // lists the leftovers that get time to finish, with their Pace
    kEmpty,      // the keeper's last word: the CPU time of all that it reaped, in microseconds
    kGranted,    // with 1, all have had the polite signal already, but for those listed
    kOverdue,    // the keeper steps in, as the time to end a tree that is not ending has passed
    kEnded,      // lists those that it has signalled for the owner; with 1, by SIGKILL
    kBorn,       // just before kContained or kStarted: the command's start, or 0
    kStrays,     // lists the PID and the start of each live member whose parent is not one, nor us
  };

  Kind kind;
  int64_t value;
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_PROTOCOL_H_
