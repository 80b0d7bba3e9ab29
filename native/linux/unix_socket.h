#ifndef PROCTABLE_LINUX_UNIX_SOCKET_H_
#define PROCTABLE_LINUX_UNIX_SOCKET_H_

#include <cstdint>
#include <optional>

#include "backend.h"

namespace proctable {

struct UnixSocket {
  uint32_t peer = 0;  // the inode of the other end, unless that is closed
  uint32_t unread_bytes = 0;
  bool is_full = false;  // poll() would not call it writable
};

// Leaves `found` empty if the socket is of another family or network namespace, or if the kernel
// has no unix_diag or refuses it. Only a shortage is an error.
Error FindUnixSocket(uint32_t inode, std::optional<UnixSocket>& found);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_UNIX_SOCKET_H_
