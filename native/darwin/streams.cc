#include "posix/streams.h"

#include <sys/proc_info.h>
#include <unistd.h>

#include <algorithm>

#include "darwin/xnu.h"

namespace proctable {
namespace {

// The tests compile against an imitation of the SDK. These checks keep both to the same layout.
static_assert(offsetof(socket_fdinfo, psi.soi_so) == 160);
static_assert(offsetof(socket_fdinfo, psi.soi_proto.pri_un.unsi_conn_so) == 264);

// False for a descriptor of any other kind, and for another user's.
bool ReadUnixSocket(Pid pid, int fd, socket_fdinfo& info) {
  return !ReadDescriptorInfo(pid, fd, PROC_PIDFDSOCKETINFO, info) &&
         info.psi.soi_kind == SOCKINFO_UN;
}

}  // namespace

// A socket's id is derived from its kernel address, and is reused once the socket is closed. A far
// end may close at any time, so we do not remember its id. Instead we ask whether the peer of each
// process's output is one of our own ends, which stay open.
Error KeepWriters(const std::vector<int>& near_ends, std::vector<Pid>& pids) {
  socket_fdinfo info;
  std::vector<uint64_t> ours;
  for (const int fd : near_ends) {
    if (ReadUnixSocket(getpid(), fd, info) && info.psi.soi_so) ours.push_back(info.psi.soi_so);
  }
  const auto is_far_end = [&](Pid pid, int fd) {
    return ReadUnixSocket(pid, fd, info) &&
           std::count(ours.begin(), ours.end(), info.psi.soi_proto.pri_un.unsi_conn_so) > 0;
  };
  const auto is_stranger = [&](Pid pid) {
    return !is_far_end(pid, STDOUT_FILENO) && !is_far_end(pid, STDERR_FILENO);
  };
  pids.erase(std::remove_if(pids.begin(), pids.end(), is_stranger), pids.end());
  return {};
}

}  // namespace proctable
