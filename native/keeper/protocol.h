// What the owner and the keeper say over their socket. src/system/keeper-protocol.ts is the twin.
//
// The owner sends a request, and the keeper answers with kContained, kStarted or kFailed. From then
// on the owner sends orders and the keeper reports. The end of the stream is the owner's death.
#ifndef PROCTABLE_KEEPER_PROTOCOL_H_
#define PROCTABLE_KEEPER_PROTOCOL_H_

#include <cstdint>

namespace proctable {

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
  kNeverForce = 'n',
};

enum class Order : char {
  kBegin = 'b',  // the owner has identified the command, which may now be reaped
  kKillAll = 'k',
  kRelease = 'r',
};

struct Report {
  enum Kind : int32_t {
    kContained,  // the command's PID; every orphan will come to the keeper
    kStarted,    // the command's PID; orphans can only be looked for
    kFailed,     // errno
    kExited,     // the command's exit code
    kSignalled,  // the signal that ended the command
    kEmpty,      // the keeper's last word
  };

  Kind kind;
  int32_t value;
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_PROTOCOL_H_
