// The framing of a sock_diag reply, which the parsers for Internet and Unix sockets share. A reply
// is a series of pages, a page holds a message for each socket, and a message ends in attributes.
#ifndef PROCTABLE_LINUX_DIAG_PARSE_H_
#define PROCTABLE_LINUX_DIAG_PARSE_H_

// The C library's network headers must come before the kernel's.
#include <sys/socket.h>
//
#include <linux/netlink.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "linux/socket_parse.h"

namespace proctable {

// Removes a struct from the front of `bytes`. It is copied, because `bytes` need not be aligned.
template <typename Record>
bool TakeRecord(std::string_view& bytes, Record& record) {
  if (bytes.size() < sizeof record) return false;
  std::memcpy(&record, bytes.data(), sizeof record);
  bytes.remove_prefix(sizeof record);
  return true;
}

// Removes a message or an attribute, and its padding. The header's `length` counts the header too.
template <typename Header, typename Length>
bool TakeFrame(std::string_view& bytes, Length Header::*length, Header& header,
               std::string_view& body) {
  if (!TakeRecord(bytes, header) || header.*length < sizeof header) return false;
  const size_t size = header.*length - sizeof header;
  if (size > bytes.size()) return false;
  body = bytes.substr(0, size);
  bytes.remove_prefix(std::min<size_t>(NLMSG_ALIGN(size), bytes.size()));
  return true;
}

inline bool TakeAttribute(std::string_view& bytes, nlattr& header, std::string_view& value) {
  return TakeFrame(bytes, &nlattr::nla_len, header, value);
}

// Calls `parse_socket` with the body of each message. It returns false if that is malformed.
template <typename ParseSocket>
DiagReply ParseDiagPage(std::string_view page, ParseSocket parse_socket) {
  do {
    nlmsghdr header;
    std::string_view body;
    if (!TakeFrame(page, &nlmsghdr::nlmsg_len, header, body)) return DiagReply::kFailed;
    if (header.nlmsg_type == NLMSG_DONE) {
      // A kernel without the module for this protocol sends no sockets, and says so only here.
      int32_t error = 0;
      return TakeRecord(body, error) && error == 0 ? DiagReply::kDone : DiagReply::kFailed;
    }
    if (header.nlmsg_type == NLMSG_ERROR || !parse_socket(body)) return DiagReply::kFailed;
  } while (!page.empty());
  return DiagReply::kMore;
}

}  // namespace proctable

#endif  // PROCTABLE_LINUX_DIAG_PARSE_H_
