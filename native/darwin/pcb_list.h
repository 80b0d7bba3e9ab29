// Decodes net.inet.tcp.pcblist_n and net.inet.udp.pcblist_n. It makes no system call and needs no
// header of macOS, so it is fuzzed on any system.
#ifndef PROCTABLE_DARWIN_PCB_LIST_H_
#define PROCTABLE_DARWIN_PCB_LIST_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "listeners.h"

namespace proctable {

// What the kernel says of an Internet socket, in its list and of a descriptor alike.
struct Endpoint {
  Protocol protocol = kTcp;
  uint64_t generation = 0;  // no two sockets of one protocol have the same
  uint16_t local_port = 0;  // both in network order
  uint16_t foreign_port = 0;
  uint8_t versions = 0;      // 1 for IPv4, 2 for IPv6, and both for a dual stack
  uint8_t address[16] = {};  // IPv4 has the last four bytes
  int32_t tcp_state = 0;
  // Only in the list.
  uint32_t uid = 0;
  Pid last_pid = 0;

  // A flow of the user-space network stack is listed like a socket. No descriptor refers to it, its
  // uid is 0 whoever owns it, and `last_pid` is its owner.
  bool IsFlow() const { return generation == 0; }
  bool IsListening() const;
  // Whether the socket has a port, and is not a connection that our side has closed. Such a
  // connection may outlast its process.
  bool IsOpen() const;
  Listener ToListener() const;
};

// Appends every socket in the reply, listening or not. False if it is malformed.
bool ParsePcbList(std::string_view reply, Protocol protocol, std::vector<Endpoint>& endpoints);

}  // namespace proctable

#endif  // PROCTABLE_DARWIN_PCB_LIST_H_
