#include "linux/diag.h"

// The C library's network headers must come before the kernel's.
#include <sys/socket.h>
//
#include <linux/netlink.h>
#include <linux/sock_diag.h>

#include <string>

#include "posix/fd.h"

namespace proctable {

Error DumpSockets(const void* request, size_t size,
                  const std::function<DiagReply(std::string_view page)>& parse) {
  constexpr size_t kLargestPage = 32 * 1024;
  const nlmsghdr header{static_cast<uint32_t>(sizeof header + size), SOCK_DIAG_BY_FAMILY,
                        NLM_F_REQUEST | NLM_F_DUMP, 0, 0};
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  bytes.append(static_cast<const char*>(request), size);
  const Fd diag(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!diag || RetryOnEintr([&] { return send(diag.get(), bytes.data(), bytes.size(), 0); }) < 0) {
    return {errno, "sock_diag"};
  }
  bytes.resize(kLargestPage);
  for (;;) {
    // The kernel queues each page during our previous send() or recv(), so this need never wait.
    const ssize_t length = RetryOnEintr(
        [&] { return recv(diag.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_TRUNC); });
    if (length < 0) return {errno, "sock_diag"};
    if (static_cast<size_t>(length) > bytes.size()) return {EMSGSIZE, "sock_diag"};
    const DiagReply parsed = parse({bytes.data(), static_cast<size_t>(length)});
    if (parsed == DiagReply::kDone) return {};
    if (parsed == DiagReply::kFailed) return {EPROTO, "sock_diag"};
  }
}

}  // namespace proctable
