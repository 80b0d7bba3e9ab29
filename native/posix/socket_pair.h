#ifndef PROCTABLE_POSIX_SOCKET_PAIR_H_
#define PROCTABLE_POSIX_SOCKET_PAIR_H_

#include <fcntl.h>
#include <sys/socket.h>

#include "backend.h"
#include "posix/fd.h"

namespace proctable {

// Both ends are close-on-exec.
inline Error OpenSocketPair(Fd& one, Fd& other) {
  int ends[2];
#ifdef SOCK_CLOEXEC
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) return {errno, "socketpair"};
#else
  // A spawn on another thread cannot inherit the ends before the flag is set: on macOS libuv gives
  // a child only the descriptors that it names.
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0) return {errno, "socketpair"};
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
#endif
  one = Fd(ends[0]);
  other = Fd(ends[1]);
  return {};
}

}  // namespace proctable

#endif  // PROCTABLE_POSIX_SOCKET_PAIR_H_
