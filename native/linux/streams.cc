#include "posix/streams.h"

// The C library's network headers must come before the kernel's.
#include <sys/socket.h>
#include <sys/stat.h>
//
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>

#include <algorithm>
#include <string>
#include <utility>

#include "linux/procfs.h"

namespace proctable {
namespace {

// Adds the far end as /proc names a descriptor of it, unless it is closed, or the kernel has no
// unix_diag or refuses it.
Error AddFarEnd(int near_end, std::vector<std::string>& links) {
  struct stat file;
  if (fstat(near_end, &file) < 0 || !S_ISSOCK(file.st_mode)) return {};
  const Fd diag(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  struct {
    nlmsghdr header;
    unix_diag_req body;
  } request{};
  request.header.nlmsg_len = sizeof request;
  request.header.nlmsg_type = SOCK_DIAG_BY_FAMILY;
  request.header.nlmsg_flags = NLM_F_REQUEST;
  request.body.sdiag_family = AF_UNIX;
  request.body.udiag_ino = static_cast<uint32_t>(file.st_ino);
  request.body.udiag_show = UDIAG_SHOW_PEER;
  request.body.udiag_cookie[0] = request.body.udiag_cookie[1] = UINT32_MAX;  // any
  // What was asked for comes first, and the rest is cut off.
  struct {
    nlmsghdr header;
    unix_diag_msg body;
    nlattr attribute;
    uint32_t peer;
  } reply{};
  if (!diag || RetryOnEintr([&] { return send(diag.get(), &request, sizeof request, 0); }) < 0 ||
      RetryOnEintr([&] { return recv(diag.get(), &reply, sizeof reply, MSG_DONTWAIT); }) < 0) {
    const Error error{errno == ENOBUFS ? ENOMEM : errno, "sock_diag"};
    return IsShortage(error) ? error : Error{};
  }
  if (reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
      reply.attribute.nla_type == UNIX_DIAG_PEER && reply.peer != 0) {
    links.push_back("socket:[" + std::to_string(reply.peer) + ']');
  }
  return {};
}

}  // namespace

Error KeepWriters(const std::vector<int>& near_ends, std::vector<Pid>& pids) {
  std::vector<Pid> candidates = std::exchange(pids, {});
  if (candidates.empty()) return {};
  std::vector<std::string> far_ends;
  for (const int near_end : near_ends) {
    if (Error error = AddFarEnd(near_end, far_ends)) return error;
  }
  if (far_ends.empty()) return {};

  Procfs proc;
  if (Error error = proc.Open()) return error;
  std::string link;
  for (const Pid pid : candidates) {
    for (const char* const output : {"fd/1", "fd/2"}) {
      // Not stat(), which would enter the file's own file system, and hang if that has stalled.
      const Error error = ReadLink(proc.fd(), PidPath(pid, output).c_str(), link);
      if (IsShortage(error)) return error;
      if (error || std::find(far_ends.begin(), far_ends.end(), link) == far_ends.end()) continue;
      pids.push_back(pid);
      break;
    }
  }
  return {};
}

}  // namespace proctable
