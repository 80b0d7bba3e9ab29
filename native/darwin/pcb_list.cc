#include "darwin/pcb_list.h"

#include <algorithm>
#include <cstring>

#include "posix/address.h"

namespace proctable {
namespace {

// The reply is an xinpgen, several records for each socket, and another xinpgen. A record starts
// with its length and its kind, and is padded to eight bytes. The SDK leaves these structures out;
// the offsets are those of XNU's in_pcb.h, socketvar.h and tcp_var.h, which pack to four bytes.
constexpr uint32_t kXinpgenSize = 24;

enum Kind : uint32_t { kXsocket = 0x01, kXinpcb = 0x10, kXtcpcb = 0x20 };

enum Offset : size_t {
  kRecordKind = 4,
  kInpFport = 16,
  kInpLport = 18,
  kInpGencnt = 28,
  kInpVflag = 44,
  kInpLaddr = 64,
  kSoUid = 64,
  kSoLastPid = 68,
  kTState = 36,
};

constexpr int32_t kListenState = 1;
constexpr int32_t kCloseWaitState = 5;  // the last before our side closes
constexpr uint8_t kVersion4 = 1;
constexpr uint8_t kVersion6 = 2;

template <typename Field>
bool ReadAt(std::string_view record, size_t offset, Field& field) {
  if (record.size() < offset + sizeof field) return false;
  std::memcpy(&field, record.data() + offset, sizeof field);
  return true;
}

bool ReadXinpcb(std::string_view record, Endpoint& endpoint) {
  return ReadAt(record, kInpFport, endpoint.foreign_port) &&
         ReadAt(record, kInpLport, endpoint.local_port) &&
         ReadAt(record, kInpGencnt, endpoint.generation) &&
         ReadAt(record, kInpVflag, endpoint.versions) &&
         ReadAt(record, kInpLaddr, endpoint.address);
}

bool ReadXsocket(std::string_view record, Endpoint& endpoint) {
  return ReadAt(record, kSoUid, endpoint.uid) && ReadAt(record, kSoLastPid, endpoint.last_pid);
}

}  // namespace

bool Endpoint::IsListening() const {
  return local_port != 0 && (protocol == kTcp ? tcp_state == kListenState : foreign_port == 0);
}

bool Endpoint::IsOpen() const { return local_port != 0 && tcp_state <= kCloseWaitState; }

Listener Endpoint::ToListener() const {
  const std::string text = versions & kVersion6 ? FormatAddress(AF_INET6, address)
                                                : FormatAddress(AF_INET, address + 12);
  return {protocol, text, ntohs(local_port), {}, (versions & kVersion6) && (versions & kVersion4)};
}

bool ParsePcbList(std::string_view reply, Protocol protocol, std::vector<Endpoint>& endpoints) {
  uint32_t size = 0;
  if (!ReadAt(reply, 0, size) || size != kXinpgenSize || size > reply.size()) return false;
  reply.remove_prefix(size);
  if (reply.empty()) return true;  // with no socket at all, the kernel stops here

  for (Endpoint* endpoint = nullptr;;) {
    uint32_t kind = 0;
    if (!ReadAt(reply, 0, size) || size < kXinpgenSize || size > reply.size()) return false;
    if (size == kXinpgenSize && size == reply.size()) return true;
    const std::string_view record = reply.substr(0, size);
    ReadAt(record, kRecordKind, kind);
    if (kind == kXinpcb) {
      endpoint = &endpoints.emplace_back();
      endpoint->protocol = protocol;
      if (!ReadXinpcb(record, *endpoint)) return false;
    }
    if (!endpoint) return false;
    if (kind == kXsocket && !ReadXsocket(record, *endpoint)) return false;
    if (kind == kXtcpcb && !ReadAt(record, kTState, endpoint->tcp_state)) return false;
    reply.remove_prefix(std::min((size_t{size} + 7) / 8 * 8, reply.size()));
  }
}

}  // namespace proctable
