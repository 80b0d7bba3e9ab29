// The kernel's lists of sockets, through sock_diag.
#ifndef PROCTABLE_LINUX_DIAG_H_
#define PROCTABLE_LINUX_DIAG_H_

#include <functional>
#include <string_view>

#include "linux/socket_parse.h"

namespace proctable {

// A list of sockets, from sock_diag or /proc/net, comes in pages, and the kernel finds the start of
// each page by counting entries. So if a socket on an earlier page closes in between, one on the
// next page is skipped. A list is therefore read again until it adds nothing, but at most this many
// times.
constexpr int kMaxListings = 4;

// Sends the `request`, such as an inet_diag_req_v2, and hands each page of the reply to `parse`.
Error DumpSockets(const void* request, size_t size,
                  const std::function<DiagReply(std::string_view page)>& parse);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_DIAG_H_
