#include "linux/unix_socket.h"

// The C library's network headers must come before the kernel's.
#include <sys/socket.h>
//
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>

#include "linux/procfs.h"

namespace proctable {

Error FindUnixSocket(uint32_t inode, std::optional<UnixSocket>& found) {
  const Fd diag(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  struct {
    nlmsghdr header;
    unix_diag_req body;
  } request{};
  request.header.nlmsg_len = sizeof request;
  request.header.nlmsg_type = SOCK_DIAG_BY_FAMILY;
  request.header.nlmsg_flags = NLM_F_REQUEST;
  request.body.sdiag_family = AF_UNIX;
  request.body.udiag_ino = inode;
  request.body.udiag_show = UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN | UDIAG_SHOW_MEMINFO;
  request.body.udiag_cookie[0] = request.body.udiag_cookie[1] = UINT32_MAX;  // any
  // Each attribute is a word with its length and type, and then words of data.
  union Word {
    nlattr attribute;
    uint32_t value;
  };
  constexpr size_t kWords = 64;
  struct {
    nlmsghdr header;
    unix_diag_msg body;
    Word words[kWords];
  } reply{};
  if (!diag || RetryOnEintr([&] { return send(diag.get(), &request, sizeof request, 0); }) < 0 ||
      RetryOnEintr([&] { return recv(diag.get(), &reply, sizeof reply, MSG_DONTWAIT); }) < 0) {
    const Error error{errno == ENOBUFS ? ENOMEM : errno, "sock_diag"};
    return IsShortage(error) ? error : Error{};
  }
  if (reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) return {};
  found.emplace();
  for (size_t at = 0; at + 1 + SK_MEMINFO_SNDBUF < kWords && reply.words[at].attribute.nla_len;) {
    const nlattr attribute = reply.words[at].attribute;
    const Word* const data = &reply.words[at + 1];
    if (attribute.nla_type == UNIX_DIAG_PEER) found->peer = data->value;
    if (attribute.nla_type == UNIX_DIAG_RQLEN) found->unread_bytes = data->value;
    if (attribute.nla_type == UNIX_DIAG_MEMINFO) {
      found->is_full = data[SK_MEMINFO_WMEM_ALLOC].value > data[SK_MEMINFO_SNDBUF].value / 4;
    }
    at += NLA_ALIGN(attribute.nla_len) / sizeof(Word);
  }
  return {};
}

}  // namespace proctable
