// macOS shows how full a pipe or a socket is, but neither what a thread waits for nor how much a
// process has written to them.
#ifdef __APPLE__

#include <fcntl.h>
#include <libproc.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "darwin/descriptors.h"
#include "keeper/traffic.h"

namespace proctable {
namespace {

// Each flavour fails for a descriptor of another kind.
template <typename Info>
bool ReadDescriptor(Pid pid, int fd, int flavour, Info& info) {
  return proc_pidfdinfo(pid, fd, flavour, &info, sizeof info) == static_cast<int>(sizeof info);
}

std::optional<End> Describe(Pid pid, int fd) {
  End end;
  end.fd = fd;
  uint32_t flags;
  bool is_full = false;
  if (pipe_fdinfo of_pipe; ReadDescriptor(pid, fd, PROC_PIDFDPIPEINFO, of_pipe)) {
    const pipe_info& pipe = of_pipe.pipeinfo;
    flags = of_pipe.pfi.fi_openflags;
    end.id = pipe.pipe_handle;
    end.peer = pipe.pipe_peerhandle;
    end.unread_bytes = static_cast<double>(pipe.pipe_stat.vst_size);
    is_full = pipe.pipe_stat.vst_size > 0 && pipe.pipe_stat.vst_size >= pipe.pipe_stat.vst_blksize;
  } else if (socket_fdinfo of_socket; ReadDescriptor(pid, fd, PROC_PIDFDSOCKETINFO, of_socket)) {
    const socket_info& socket = of_socket.psi;
    flags = of_socket.pfi.fi_openflags;
    end.kind = End::kSocket;
    end.id = socket.soi_so;
    if (socket.soi_kind == SOCKINFO_UN) end.peer = socket.soi_proto.pri_un.unsi_conn_so;
    end.unread_bytes = socket.soi_rcv.sbi_cc;
    // A listener has no buffer, and neither may a socket whose reader has gone.
    is_full = (socket.soi_state & SOI_S_ISCONNECTED) &&
              socket.soi_snd.sbi_cc + socket.soi_snd.sbi_lowat > socket.soi_snd.sbi_hiwat;
  } else if (vnode_fdinfo of_file; ReadDescriptor(pid, fd, PROC_PIDFDVNODEINFO, of_file) &&
                                   S_ISFIFO(of_file.pvi.vi_stat.vst_mode)) {
    flags = of_file.pfi.fi_openflags;
    end.peer = end.id = of_file.pvi.vi_stat.vst_ino;
  } else {
    return {};
  }
  end.reads = flags & FREAD;
  end.writes = flags & FWRITE;
  const bool is_output = fd == STDOUT_FILENO || fd == STDERR_FILENO;
  if (is_full && end.writes && end.peer != StreamId{0}) {
    end.stall = is_output ? End::kYes : End::kPerhaps;
  }
  return end;
}

}  // namespace

Traffic TrafficOf(const Row& row) {
  Traffic traffic;
  std::vector<proc_fdinfo> listed;
  if (Error error = ListDescriptors(row.pid, listed)) {
    traffic.is_withheld = error.code != ESRCH;
    return traffic;
  }
  for (const proc_fdinfo& entry : listed) {
    if (const auto end = Describe(row.pid, entry.proc_fd)) traffic.ends.push_back(*end);
  }
  return traffic;
}

double OwnMemoryOf(Pid pid) {
  Table table;
  if (ReadTable({Scope::kPids, {pid}, kFootprint}, table) || table.rows.empty()) return 0;
  return table.rows.front().footprint_bytes > 0 ? table.rows.front().footprint_bytes : 0;
}

StreamId IdOfOwn(int fd) { return Describe(getpid(), fd).value_or(End{}).id; }

}  // namespace proctable

#endif
