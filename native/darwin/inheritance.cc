#include "posix/inheritance.h"

#include <sys/proc_info.h>
#include <unistd.h>

#include <algorithm>

#include "darwin/descriptors.h"

namespace proctable {
namespace {

// These hold the SDK, and the tests' stand-in for it, to the same numbers.
static_assert(offsetof(pipe_fdinfo, pfi.fi_status) == 4);
static_assert(offsetof(pipe_fdinfo, pipeinfo.pipe_handle) == 160);

template <typename Info>
Info DescribeOwn(int fd, int flavour) {
  Info info{};
  proc_pidfdinfo(getpid(), fd, flavour, &info, sizeof info);
  return info;
}

bool IsPrivatePipe(int fd, const std::vector<proc_fdinfo>& ours) {
  const auto pipe = DescribeOwn<pipe_fdinfo>(fd, PROC_PIDFDPIPEINFO);
  const uint64_t other_end = pipe.pipeinfo.pipe_peerhandle;
  if ((pipe.pfi.fi_status & PROC_FP_SHARED) || other_end == 0) return false;
  return std::any_of(ours.begin(), ours.end(), [&](const proc_fdinfo& it) {
    return it.proc_fd > STDERR_FILENO &&
           DescribeOwn<pipe_fdinfo>(it.proc_fd, PROC_PIDFDPIPEINFO).pipeinfo.pipe_handle ==
               other_end;
  });
}

// A guarded descriptor belongs to a system library, and the kernel kills whoever duplicates it.
template <typename Info>
bool IsGuarded(int fd, int flavour) {
  return DescribeOwn<Info>(fd, flavour).pfi.fi_status & PROC_FP_GUARDED;
}

bool IsInherited(const proc_fdinfo& descriptor, const std::vector<proc_fdinfo>& ours) {
  const int fd = descriptor.proc_fd;
  switch (descriptor.proc_fdtype) {
    case PROX_FDTYPE_VNODE:
      return !IsGuarded<vnode_fdinfowithpath>(fd, PROC_PIDFDVNODEPATHINFO);
    case PROX_FDTYPE_SOCKET:
      return !IsGuarded<socket_fdinfo>(fd, PROC_PIDFDSOCKETINFO);
    case PROX_FDTYPE_PIPE:
      return !IsPrivatePipe(fd, ours);
    default:
      return false;
  }
}

}  // namespace

Error ListInheritedDescriptors(std::vector<int>& descriptors) {
  std::vector<proc_fdinfo> ours;
  if (Error error = ListDescriptors(getpid(), ours)) return error;
  for (const proc_fdinfo& it : ours) {
    if (it.proc_fd > STDERR_FILENO && IsInherited(it, ours)) descriptors.push_back(it.proc_fd);
  }
  return {};
}

// The kernel's copy runs on into the strings that it leaves for the loader, with no mark between.
std::string ReadFirstEnvironment() { return {}; }

}  // namespace proctable
