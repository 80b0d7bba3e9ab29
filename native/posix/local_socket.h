// Sockets by which a process that has inherited no descriptor finds its parent. An address is a
// path or, on Linux, "@" and a name in the abstract namespace. Every socket is close-on-exec.
#ifndef PROCTABLE_POSIX_LOCAL_SOCKET_H_
#define PROCTABLE_POSIX_LOCAL_SOCKET_H_

#include <string>
#include <string_view>

#include "backend.h"
#include "posix/fd.h"

namespace proctable {

// The listener is non-blocking, and the sockets that Accept() gives are blocking.
Error Listen(const std::string& address, Fd& listener);
Error Accept(const Fd& listener, Fd& socket);
Error Connect(const std::string& address, Fd& socket);

// The process at the other end, on the kernel's word, or 0. gVisor may name the caller instead.
Pid PeerOf(const Fd& socket);

// False if the peer has gone. It raises no SIGPIPE.
bool SendAll(const Fd& socket, std::string_view bytes);

}  // namespace proctable

#endif  // PROCTABLE_POSIX_LOCAL_SOCKET_H_
