#include "linux/socket_parse.h"

// The C library's network headers must come before the kernel's.
#include "posix/address.h"
//
#include <linux/inet_diag.h>

#include <algorithm>
#include <charconv>

#include "linux/diag_parse.h"

namespace proctable {
namespace {

template <typename Number>
bool ToNumber(std::string_view text, int base, Number& value) {
  const char* const end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value, base);
  return result.ec == std::errc() && result.ptr == end;
}

// Removes and returns the next run of characters other than `separator`.
std::string_view TakeWord(std::string_view& text, char separator = ' ') {
  text.remove_prefix(std::min(text.find_first_not_of(separator), text.size()));
  const std::string_view word = text.substr(0, text.find(separator));
  text.remove_prefix(word.size());
  return word;
}

// "0100007F:1F90" is 127.0.0.1:8080. The kernel prints each four bytes of the address as one number
// in the machine's own byte order.
bool ParseEndpoint(std::string_view text, Listener& listener) {
  constexpr size_t kDigits = 8;
  const size_t colon = text.find(':');
  if (colon != kDigits && colon != 4 * kDigits) return false;
  uint32_t words[4] = {};
  for (size_t i = 0; i < colon / kDigits; i++) {
    if (!ToNumber(text.substr(i * kDigits, kDigits), 16, words[i])) return false;
  }
  listener.address = FormatAddress(colon == kDigits ? AF_INET : AF_INET6, words);
  listener.dual_stack = colon != kDigits;
  return ToNumber(text.substr(colon + 1), 16, listener.port);
}

// `attributes` are those of one socket. Before Linux 4.2 there is none for IPV6_V6ONLY.
bool IsIpv6Only(std::string_view attributes) {
  constexpr uint16_t kIpv6Only = 11;  // INET_DIAG_SKV6ONLY
  nlattr header;
  for (std::string_view value; TakeAttribute(attributes, header, value);) {
    if (header.nla_type == kIpv6Only) return !value.empty() && value.front() != 0;
  }
  return false;
}

bool ParseDiagSocket(std::string_view message, Protocol protocol, std::vector<Socket>& sockets) {
  inet_diag_msg entry;
  if (!TakeRecord(message, entry)) return false;
  if (entry.idiag_family != AF_INET && entry.idiag_family != AF_INET6) return false;
  if (entry.id.idiag_sport == 0) return true;
  const std::string address = FormatAddress(entry.idiag_family, entry.id.idiag_src);
  const bool dual_stack = entry.idiag_family == AF_INET6 && !IsIpv6Only(message);
  sockets.push_back({{protocol, address, ntohs(entry.id.idiag_sport), {}, dual_stack},
                     entry.idiag_inode,
                     entry.idiag_uid,
                     entry.idiag_state == ListeningState(protocol)});
  return true;
}

}  // namespace

DiagReply ParseDiagReply(std::string_view reply, Protocol protocol, std::vector<Socket>& sockets) {
  return ParseDiagPage(
      reply, [&](std::string_view body) { return ParseDiagSocket(body, protocol, sockets); });
}

bool ParseSocketTable(std::string_view text, Protocol protocol, std::vector<Socket>& sockets) {
  enum Field { kLocal = 1, kSocketState = 3, kOwner = 7, kInode = 9, kFields };
  // Without its headings it is not the table: a sandbox may have put an empty file in its place.
  if (TakeWord(text, '\n').find("local_address") == text.npos) return false;
  for (std::string_view line; !(line = TakeWord(text, '\n')).empty();) {
    std::string_view fields[kFields];
    for (std::string_view& field : fields) field = TakeWord(line);
    unsigned state = 0;
    if (!ToNumber(fields[kSocketState], 16, state)) return false;

    Socket socket;
    socket.listener.protocol = protocol;
    socket.listens = state == ListeningState(protocol);
    if (!ParseEndpoint(fields[kLocal], socket.listener) ||
        !ToNumber(fields[kOwner], 10, socket.uid) || !ToNumber(fields[kInode], 10, socket.inode)) {
      return false;
    }
    if (socket.listener.port != 0) sockets.push_back(std::move(socket));
  }
  return true;
}

uint64_t ParseSocketLink(std::string_view link) {
  constexpr std::string_view kPrefix = "socket:[";
  if (link.substr(0, kPrefix.size()) != kPrefix || link.back() != ']') return 0;
  uint64_t inode = 0;
  const std::string_view digits = link.substr(kPrefix.size(), link.size() - kPrefix.size() - 1);
  return ToNumber(digits, 10, inode) ? inode : 0;
}

}  // namespace proctable
