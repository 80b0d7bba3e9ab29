// What the table does not say about a process: where its streams lead, what it waits for, which
// signals it ignores, and whether it is the init of others.
#ifndef PROCTABLE_POSIX_INSPECT_H_
#define PROCTABLE_POSIX_INSPECT_H_

#include <vector>

#include "backend.h"

namespace proctable {

// What a descriptor refers to. Two descriptors of the same pipe or socket compare equal.
struct Stream {
  enum Kind { kOther, kPipe, kSocket, kWithheld };

  Kind kind = kOther;
  uint64_t id = 0;

  bool operator==(const Stream& other) const { return kind == other.kind && id == other.id; }
};

// kOther also if the descriptor is closed, and kWithheld if the system will not say.
Stream StreamOf(Pid pid, int fd);

// The same for a descriptor of this process, which on Linux is far cheaper to ask about.
Stream OwnStream(int fd);

// The pipes, named or not, that it has open for reading, and not for writing too as an event loop
// has the one with which it wakes itself. One is kWithheld if the list may be short.
std::vector<Stream> InputPipesOf(Pid pid);

// As much as the system will say.
struct Activity {
  bool has_running_thread = false;
  // Where it is waiting to write. macOS shows only that a stdout or stderr is full.
  std::vector<Stream> stalled_outputs;
};

Activity ActivityOf(Pid pid);

// False also if the system will not say.
bool IgnoresSignal(Pid pid, int signal);

// Whether every thread is in an interruptible sleep, and so not in a fork. False unless Linux says.
bool IsAsleep(Pid pid);

// Whether it is in sigwait(), which hides the signals that it has blocked. False unless Linux says.
bool AwaitsSignal(Pid pid);

// Those that are PID 1 in a PID namespace below ours. Only Linux has any.
std::vector<Pid> NamespaceInitsAmong(const std::vector<Pid>& pids);

}  // namespace proctable

#endif  // PROCTABLE_POSIX_INSPECT_H_
