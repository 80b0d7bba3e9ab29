// Nothing here may wait for the file system of a file that a process has open, as stat() or open()
// of /proc/PID/fd/N would: on a stalled FUSE or NFS mount that never returns. The link's text and
// /proc/PID/fdinfo are safe.
#ifdef __linux__

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "keeper/blocking_call.h"
#include "keeper/traffic.h"
#include "linux/hash.h"
#include "linux/procfs.h"
#include "linux/unix_socket.h"

namespace proctable {
namespace {

bool StartsWith(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](std::string_view it) { return text.substr(0, it.size()) == it; });
}

bool Has(const std::string& text, std::string_view part) { return text.find(part) != text.npos; }

long long NumberAfter(const std::string& text, std::string_view key, int base = 10) {
  const size_t at = text.find(key);
  return at == text.npos ? kUnknown : strtoll(text.c_str() + at + key.size(), nullptr, base);
}

std::string PathOf(Pid pid, const std::string& leaf) {
  return "/proc/" + std::to_string(pid) + '/' + leaf;
}

// Empty if it cannot be read.
std::string Read(Pid pid, const std::string& leaf) {
  std::string text;
  return ReadFile(AT_FDCWD, PathOf(pid, leaf).c_str(), text) ? std::string() : text;
}

Error ReadLinkOf(Pid pid, int fd, std::string& link) {
  return ReadLink(AT_FDCWD, PathOf(pid, "fd/" + std::to_string(fd)).c_str(), link);
}

Error List(Pid pid, const char* folder, std::vector<int>& numbers) {
  Fd listing;
  if (Error error = OpenAt(AT_FDCWD, PathOf(pid, folder).c_str(), O_DIRECTORY, listing)) {
    return error;
  }
  return ListPids(listing.get(), numbers);
}

// Ignores a " (deleted)" at the end, so that a named pipe keeps its id if it is removed while in
// use.
StreamId IdOfLink(std::string_view link) { return Hash(link.substr(0, link.rfind(" (deleted)"))); }

StreamId IdOfSocket(uint64_t inode) { return IdOfLink("socket:[" + std::to_string(inode) + ']'); }

// `info` is the fdinfo of an epoll descriptor. libuv asks for EPOLLOUT only while it has output
// queued, so that shows a wait for room. Go and Tokio ask once and for all, edge-triggered, which
// shows a wait only if the stream is full.
void NoteEpoll(const std::string& info, Waits& waits) {
  waits.has_event_loop = true;
  for (size_t at = 0; (at = info.find("tfd:", at)) != info.npos; at++) {
    int fd;
    unsigned events;
    if (sscanf(info.substr(at, 64).c_str(), "tfd: %d events: %x", &fd, &events) != 2) continue;
    if (events & EPOLLIN) waits.for_input.insert(fd);
    if (events & EPOLLOUT) (events & EPOLLET ? waits.if_full : waits.for_room).insert(fd);
  }
}

// A mount that is not listed counts as remote: a stalled mount leaves the list once it is detached.
bool IsLocalMount(const std::string& mounts, long long id) {
  const size_t type = mounts.find(" - ", mounts.find('\n' + std::to_string(id) + ' '));
  return type != mounts.npos && !StartsWith(std::string_view(mounts).substr(type + 3),
                                            {"fuse", "nfs", "cifs", "smb", "9p", "ceph"});
}

// Asks only the kernel's cache, as even a local mount may be an overlay of a remote one. Empty if
// the call fails.
std::optional<bool> IsCachedAsPipe(const std::string& path) {
  constexpr int kDontSync = 0x4000, kTypeMask = 1, kModeIndex = 14;
  alignas(8) uint16_t status[128];  // struct statx, which not every C library declares
  if (syscall(SYS_statx, AT_FDCWD, path.c_str(), kDontSync, kTypeMask, status) != 0) return {};
  return S_ISFIFO(status[kModeIndex]);
}

// `mounts` is read at the first need, and kept for the other descriptors of the process.
bool IsNamedPipe(Pid pid, const End& end, const std::string& info, const Waits& waits,
                 std::string& mounts) {
  if (NumberAfter(info, "pos:") > 0) return false;  // a pipe has no position
  if (mounts.empty()) mounts = '\n' + Read(pid, "mountinfo");
  if (IsLocalMount(mounts, NumberAfter(info, "mnt_id:"))) {
    const auto is_pipe = IsCachedAsPipe(PathOf(pid, "fd/" + std::to_string(end.fd)));
    if (is_pipe) return *is_pipe;
  }
  // We cannot safely ask for the file's type. So count it as a pipe only if the process shows some
  // sign of passing data through it.
  return end.writes || waits.for_input.count(end.fd) ||
         (end.fd == STDIN_FILENO && NumberAfter(Read(pid, "io"), "wchar:") > 0);
}

// Sets `unread_bytes`, and returns whether the pipe may be full. This opens the pipe for reading
// for an instant. An extra reader delays nobody's end of file, and delays a SIGPIPE by one write at
// most.
bool MeasurePipe(Pid pid, const std::string& link, End& end) {
  // The process may have reused the descriptor for a file, whose opening could block. So take it
  // with O_PATH, which opens nothing, and check that it is still the pipe.
  const Fd pinned(open(PathOf(pid, "fd/" + std::to_string(end.fd)).c_str(), O_PATH | O_CLOEXEC));
  std::string pinned_link;
  if (!pinned || ReadLinkOf(getpid(), pinned.get(), pinned_link) || pinned_link != link) {
    return false;
  }
  const std::string path = PathOf(getpid(), "fd/" + std::to_string(pinned.get()));
  const Fd pipe(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  int unread;
  if (!pipe || ioctl(pipe.get(), FIONREAD, &unread) != 0) return false;
  end.unread_bytes = unread;
  // A pipe is full once all its pages are in use, and each of them may be only half filled.
  return unread >= fcntl(pipe.get(), F_GETPIPE_SZ) / 2;
}

// The same for a socket. Only a Unix socket can be looked up by its inode.
bool MeasureSocket(const std::string& link, End& end) {
  std::optional<UnixSocket> socket;
  if (FindUnixSocket(static_cast<uint32_t>(NumberAfter(link, "[")), socket) || !socket)
    return false;
  end.peer = socket->peer ? IdOfSocket(socket->peer) : 0;
  end.unread_bytes = socket->unread_bytes;
  return socket->is_full;
}

std::optional<End> Describe(Pid pid, int fd, const std::string& link, const Waits& waits,
                            std::string& mounts) {
  End end;
  end.fd = fd;
  end.id = IdOfLink(link);
  const bool is_awaited = waits.for_room.count(fd) || waits.if_full.count(fd);
  if (StartsWith(link, {"socket:"})) {
    end.kind = End::kSocket;
    end.reads = end.writes = true;
    // Skip the measuring: a server may have thousands of sockets, and each look-up scans all the
    // sockets of the system.
    if (fd > STDERR_FILENO && !waits.for_room.count(fd)) return end;
  }
  const std::string info = Read(pid, "fdinfo/" + std::to_string(fd));
  const long long flags = NumberAfter(info, "flags:", 8);
  if (flags == kUnknown || (flags & (O_PATH | O_DIRECTORY))) return {};
  end.reads = (flags & O_ACCMODE) != O_WRONLY;
  end.writes = (flags & O_ACCMODE) != O_RDONLY;

  bool is_full = false;
  if (end.kind == End::kSocket) {
    is_full = MeasureSocket(link, end);
  } else if (StartsWith(link, {"/dev/pts/", "/dev/tty", "/dev/console"})) {
    end.kind = End::kTerminal;
  } else if (StartsWith(link, {"pipe:"})) {
    end.peer = end.id;
    if (end.reads || is_awaited || waits.may_await_any) is_full = MeasurePipe(pid, link, end);
  } else if (link[0] == '/' && link != "/dev/null" && IsNamedPipe(pid, end, info, waits, mounts)) {
    end.peer = end.id;
  } else {
    return {};
  }
  if (!end.writes) return end;
  if (waits.for_room.count(fd) || (is_full && is_awaited)) {
    end.stall = End::kYes;
  } else if (is_full && waits.may_await_any) {
    // A program that polls for room has usually made its output non-blocking.
    end.stall = flags & O_NONBLOCK ? End::kYes : End::kPerhaps;
  }
  return end;
}

}  // namespace

Traffic TrafficOf(const Row& row) {
  Traffic traffic;
  const auto note = [&](const Error& error) {
    traffic.is_withheld |= error && error.code != ENOENT && error.code != ESRCH;
  };
  Waits waits;
  std::vector<int> threads, descriptors;
  (void)List(row.pid, "task", threads);
  for (const int thread : threads) {
    // The file holds "running", or the number and the arguments of the call in which the thread
    // sleeps.
    const std::string state = Read(row.pid, "task/" + std::to_string(thread) + "/syscall");
    traffic.has_running_thread |= StartsWith(state, {"running"});
    NoteThread(state, waits);
  }
  note(List(row.pid, "fd", descriptors));
  descriptors.push_back(STDIN_FILENO);  // 0 is no PID, and so is left out of a listing
  std::vector<std::pair<int, std::string>> links;
  for (const int fd : descriptors) {
    std::string link;
    const Error error = ReadLinkOf(row.pid, fd, link);
    note(error);
    if (error) continue;
    if (link == "anon_inode:[eventpoll]") {
      NoteEpoll(Read(row.pid, "fdinfo/" + std::to_string(fd)), waits);
    }
    links.emplace_back(fd, std::move(link));
  }
  // A stopped process goes on showing the call that it was in, however much room there is.
  if (row.state == State::kStopped) {
    waits.for_room.clear();
    waits.may_await_any = true;
  }
  std::string mounts;
  for (const auto& [fd, link] : links) {
    if (const auto end = Describe(row.pid, fd, link, waits, mounts)) traffic.ends.push_back(*end);
  }
  traffic.awaits_events = waits.has_event_loop;
  traffic.written_bytes = static_cast<double>(NumberAfter(Read(row.pid, "io"), "wchar:"));
  return traffic;
}

double OwnMemoryOf(Pid pid) {
  const std::string status = Read(pid, "status");
  const long long resident = NumberAfter(status, Has(status, "RssAnon:") ? "RssAnon:" : "VmRSS:");
  const long long swapped = NumberAfter(status, "VmSwap:");
  return 1024.0 * static_cast<double>(std::max(resident, 0LL) + std::max(swapped, 0LL));
}

StreamId IdOfOwn(int fd) {
  // This runs for every command, so it avoids /proc where it can. Node's pipes are sockets, and
  // fstat() gives their ids.
  int type;
  socklen_t size = sizeof type;
  struct stat socket;
  if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && fstat(fd, &socket) == 0) {
    return IdOfSocket(socket.st_ino);
  }
  std::string link;
  return ReadLinkOf(getpid(), fd, link) ? 0 : IdOfLink(link);
}

}  // namespace proctable

#endif
