#include "linux/file_sockets.h"

// The C library's network headers must come before the kernel's.
#include <sys/socket.h>
//
#include <linux/unix_diag.h>

#include "linux/diag.h"

namespace proctable {
namespace {

template <typename List>
Error ListUntilSettled(const BoundSockets& sockets, List list) {
  for (int listings = 1;; listings++) {
    const size_t before = sockets.size();
    if (Error error = list()) return error;
    if (listings == kMaxListings || (listings > 1 && sockets.size() == before)) return {};
  }
}

}  // namespace

Error ListOwnBoundSockets(const Procfs& proc, BoundSockets& sockets) {
  unix_diag_req request{};
  request.sdiag_family = AF_UNIX;
  request.udiag_states = UINT32_MAX;
  request.udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_VFS;
  const auto parse = [&](std::string_view page) { return ParseUnixDiagReply(page, sockets); };
  const Error error =
      ListUntilSettled(sockets, [&] { return DumpSockets(&request, sizeof request, parse); });
  return !error || IsShortage(error) ? error : ListBoundSockets(proc, "self/", sockets);
}

Error ListBoundSockets(const Procfs& proc, const std::string& task, BoundSockets& sockets) {
  return ListUntilSettled(sockets, [&] {
    std::string text;
    if (Error error = ReadFile(proc.fd(), (task + "net/unix").c_str(), text)) return error;
    return ParseUnixTable(text, sockets) ? Error{} : Error{EPROTO, "read"};
  });
}

}  // namespace proctable
