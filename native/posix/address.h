#ifndef PROCTABLE_POSIX_ADDRESS_H_
#define PROCTABLE_POSIX_ADDRESS_H_

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <string>

namespace proctable {

// `bytes` are in network order: 4 for AF_INET, 16 for AF_INET6.
inline std::string FormatAddress(int family, const void* bytes) {
  char text[INET6_ADDRSTRLEN] = "";
  inet_ntop(family, bytes, text, sizeof text);
  return text;
}

}  // namespace proctable

#endif  // PROCTABLE_POSIX_ADDRESS_H_
