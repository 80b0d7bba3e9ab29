#include "linux/file_sockets.h"

// The C library's network headers must come before the kernel's.
#include <sys/socket.h>
//
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>

namespace proctable {
namespace {

Error AskDiag(BoundSockets& sockets) {
  constexpr size_t kLargestReply = 32 * 1024;
  struct {
    nlmsghdr header;
    unix_diag_req body;
  } request{{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0}, {}};
  request.body.sdiag_family = AF_UNIX;
  request.body.udiag_states = UINT32_MAX;
  request.body.udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_VFS;
  const Fd diag(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!diag || RetryOnEintr([&] { return send(diag.get(), &request, sizeof request, 0); }) < 0) {
    return {errno, "sock_diag"};
  }
  std::string reply(kLargestReply, '\0');
  DiagReply parsed = DiagReply::kMore;
  while (parsed == DiagReply::kMore) {
    const ssize_t size =
        RetryOnEintr([&] { return recv(diag.get(), reply.data(), reply.size(), MSG_DONTWAIT); });
    if (size < 0) return {errno, "sock_diag"};
    parsed = ParseUnixDiagReply({reply.data(), static_cast<size_t>(size)}, sockets);
  }
  return parsed == DiagReply::kDone ? Error{} : Error{EPROTO, "sock_diag"};
}

}  // namespace

Error ListOwnBoundSockets(const Procfs& proc, BoundSockets& sockets) {
  const Error error = AskDiag(sockets);
  return !error || IsShortage(error) ? error : ListBoundSockets(proc, "self/", sockets);
}

Error ListBoundSockets(const Procfs& proc, const std::string& task, BoundSockets& sockets) {
  std::string text;
  if (Error error = ReadFile(proc.fd(), (task + "net/unix").c_str(), text)) return error;
  return ParseUnixTable(text, sockets) ? Error{} : Error{EPROTO, "read"};
}

}  // namespace proctable
