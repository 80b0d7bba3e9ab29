// What the system shows of the data that passes through one process.
#ifndef PROCTABLE_KEEPER_TRAFFIC_H_
#define PROCTABLE_KEEPER_TRAFFIC_H_

#include <optional>
#include <vector>

#include "backend.h"

namespace proctable {

// The same in every process that holds the stream. Never 0.
using StreamId = uint64_t;

// An open descriptor of a pipe, a socket or a terminal.
struct End {
  enum Kind { kPipe, kSocket, kTerminal };
  // Whether the process is waiting for room to write here. kPerhaps: there is no room, and the
  // system does not say what the process waits for.
  enum Stall { kNo, kPerhaps, kYes };

  int fd = -1;
  Kind kind = kPipe;
  StreamId id = 0;
  std::optional<StreamId> peer;  // the id of the other end, if known; 0 if that is closed
  bool reads = false;
  bool writes = false;
  double unread_bytes = kUnknown;
  Stall stall = kNo;
};

struct Traffic {
  std::vector<End> ends;
  bool is_withheld = false;  // `ends` may be short
  bool has_running_thread = false;
  bool awaits_events = false;       // it has an event loop, and so may wake with nothing to do
  double written_bytes = kUnknown;  // to anything, by it and by the children that it has reaped
};

Traffic TrafficOf(const Row& row);

// The bytes of memory in which the process could be holding data. 0 if the system will not say.
double OwnMemoryOf(Pid pid);

// The End::id of one of our own descriptors. It may be 0 if the descriptor is no stream.
StreamId IdOfOwn(int fd);

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_TRAFFIC_H_
