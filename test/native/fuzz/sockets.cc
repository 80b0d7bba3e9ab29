// libFuzzer target for Linux's two lists of sockets, and a descriptor's link.
#include <arpa/inet.h>

#include <string>

#include "linux/socket_parse.h"
#include "require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace proctable;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  for (const Protocol protocol : {kTcp, kUdp}) {
    std::vector<Socket> sockets;
    ParseDiagReply(input, protocol, sockets);
    ParseSocketTable(input, protocol, sockets);
    for (const Socket& socket : sockets) {
      // The address goes into JSON without being escaped.
      const std::string& address = socket.listener.address;
      const int family = address.find(':') == address.npos ? AF_INET : AF_INET6;
      char bytes[16];
      Require(inet_pton(family, address.c_str(), bytes) == 1);
      Require(socket.listener.port != 0 && socket.listener.protocol == protocol);
    }
  }
  if (const uint64_t inode = ParseSocketLink(input)) {
    const std::string ending = std::to_string(inode) + "]";
    Require(input.substr(0, 8) == "socket:[" && input.substr(size - ending.size()) == ending);
  }
  return 0;
}
