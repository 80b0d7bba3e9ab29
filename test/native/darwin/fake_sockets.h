// The sockets of the fake kernel, and the two forms in which it describes them. The records are
// declared as XNU declares them, so that the compiler checks the offsets that the parser uses.
#pragma once
#include <arpa/inet.h>
#include <sys/proc_info.h>

#include <cstring>
#include <string>

namespace xnu {

struct Socket {
  int protocol = IPPROTO_TCP;
  std::string address = "127.0.0.1";
  int port = 0, foreign_port = 0;
  int uid = 0, last_pid = 0;
  uint64_t generation = 0;
  uint64_t id = 0, peer_id = 0;           // of a Unix socket, whose protocol is 0
  std::string name = {}, peer_name = {};  // the paths that those were bound to

  int TcpState() const { return foreign_port ? 4 : 1; }

  // Returns its `vflag`.
  uint8_t WriteAddress(void* out) const {
    if (inet_pton(AF_INET, address.c_str(), static_cast<char*>(out) + 12) == 1) return 1;
    inet_pton(AF_INET6, address.c_str(), out);
    return address == "::" ? 3 : 2;
  }
};

#pragma pack(push, 4)
struct xinpgen {
  uint32_t length = sizeof(xinpgen), count = 0;
  uint64_t generation = 0, socket_generation = 0;
};

struct xinpcb_n {
  uint32_t length, kind;
  uint64_t handle;
  uint16_t fport, lport;
  uint64_t ppcb, gencnt;
  int32_t flags, flow;
  uint8_t vflag, ttl, protocol;
  uint32_t faddr[4], laddr[4], rest[6];
};

struct xsocket_n {
  uint32_t length, kind;
  uint64_t handle;
  int16_t type;
  uint32_t options;
  int16_t linger, state;
  uint64_t pcb;
  int32_t protocol, family;
  int16_t qlen, incqlen, qlimit, timeo, error;
  int32_t pgid, oobmark, uid, last_pid, rest[8];
};

struct xtcpcb_n {
  uint32_t length, kind;
  uint64_t segq;
  int32_t dupacks, timer[4], state, rest[41];
};

// Stands for the records of buffers and statistics.
struct xother_n {
  uint32_t length, kind, rest[6];
};
#pragma pack(pop)

template <typename Record>
void AppendRecord(std::string& reply, Record record, uint32_t kind) {
  record.length = sizeof record;
  record.kind = kind;
  reply.append(reinterpret_cast<const char*>(&record), sizeof record);
  reply.resize((reply.size() + 7) / 8 * 8);
}

inline void AppendXinpgen(std::string& reply) {
  const xinpgen header;
  reply.append(reinterpret_cast<const char*>(&header), sizeof header);
}

inline void AppendPcb(std::string& reply, const Socket& socket) {
  xinpcb_n pcb{};
  pcb.fport = htons(socket.foreign_port);
  pcb.lport = htons(socket.port);
  pcb.gencnt = socket.generation;
  pcb.vflag = socket.WriteAddress(pcb.laddr);
  AppendRecord(reply, pcb, 0x10);
  xsocket_n so{};
  so.uid = socket.uid;
  so.last_pid = socket.last_pid;
  AppendRecord(reply, so, 0x01);
  for (const uint32_t kind : {0x02, 0x04, 0x08}) AppendRecord(reply, xother_n{}, kind);
  if (socket.protocol != IPPROTO_TCP) return;
  xtcpcb_n tcp{};
  tcp.state = socket.TcpState();
  AppendRecord(reply, tcp, 0x20);
}

inline socket_fdinfo ToFdInfo(const Socket& socket) {
  socket_fdinfo info;
  std::memset(&info, 0, sizeof info);
  const bool is_tcp = socket.protocol == IPPROTO_TCP;
  info.psi.soi_protocol = socket.protocol;
  info.psi.soi_kind = is_tcp ? SOCKINFO_TCP : socket.protocol ? SOCKINFO_IN : SOCKINFO_UN;
  in_sockinfo& in = info.psi.soi_proto.pri_in;
  in.insi_fport = htons(socket.foreign_port);
  in.insi_lport = htons(socket.port);
  in.insi_gencnt = socket.generation;
  in.insi_vflag = socket.WriteAddress(in.insi_laddr);
  info.psi.soi_so = socket.id;
  if (!socket.protocol) {
    un_sockinfo& un = info.psi.soi_proto.pri_un = {socket.peer_id, 0, {}, {}};
    socket.name.copy(un.unsi_addr.ua_dummy + 2, 253);
    socket.peer_name.copy(un.unsi_caddr.ua_dummy + 2, 253);
  }
  if (is_tcp) info.psi.soi_proto.pri_tcp.tcpsi_state = socket.TcpState();
  return info;
}

}  // namespace xnu
