#include "posix/streams.h"

#include <sys/stat.h>

#include <algorithm>
#include <string>
#include <utility>

#include "linux/procfs.h"
#include "linux/unix_socket.h"

namespace proctable {
namespace {

// Appends the text that a /proc/PID/fd link has for the other end of our socket, "socket:[INODE]".
// Appends nothing if that end is closed, or if the kernel lacks or refuses unix_diag.
Error AddFarEnd(int near_end, std::vector<std::string>& links) {
  struct stat file;
  if (fstat(near_end, &file) < 0 || !S_ISSOCK(file.st_mode)) return {};
  std::optional<UnixSocket> socket;
  if (Error error = FindUnixSocket(static_cast<uint32_t>(file.st_ino), socket)) return error;
  if (socket && socket->peer) links.push_back("socket:[" + std::to_string(socket->peer) + ']');
  return {};
}

}  // namespace

Error KeepWriters(const std::vector<int>& near_ends, std::vector<Pid>& pids) {
  std::vector<Pid> candidates = std::exchange(pids, {});
  if (candidates.empty()) return {};
  std::vector<std::string> far_ends;
  for (const int near_end : near_ends) {
    if (Error error = AddFarEnd(near_end, far_ends)) return error;
  }
  if (far_ends.empty()) return {};

  Procfs proc;
  if (Error error = proc.Open()) return error;
  std::string link;
  for (const Pid pid : candidates) {
    for (const char* const output : {"fd/1", "fd/2"}) {
      // Not stat(), which would enter the file's own file system, and hang if that has stalled.
      const Error error = ReadLink(proc.fd(), PidPath(pid, output).c_str(), link);
      if (IsShortage(error)) return error;
      if (error || std::find(far_ends.begin(), far_ends.end(), link) == far_ends.end()) continue;
      pids.push_back(pid);
      break;
    }
  }
  return {};
}

}  // namespace proctable
