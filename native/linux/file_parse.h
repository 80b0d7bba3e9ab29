// Parsers for the kernel's lists of mounts, mapped files and Unix sockets. They make no system
// calls, and trust nothing about their input.
#ifndef PROCTABLE_LINUX_FILE_PARSE_H_
#define PROCTABLE_LINUX_FILE_PARSE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "linux/socket_parse.h"

namespace proctable {

struct FileId {
  uint64_t device = 0;  // as from ToDevice()
  uint64_t inode = 0;

  bool operator==(const FileId& other) const {
    return device == other.device && inode == other.inode;
  }
};

constexpr uint64_t ToDevice(uint64_t major_number, uint64_t minor_number) {
  return major_number << 32 | minor_number;
}

struct Mount {
  uint64_t id = 0;
  uint64_t device = 0;  // names the file system
  std::string root;     // the part of the file system that is mounted
  std::string point;
  // True for a file system that spans several volumes or layers, such as btrfs or overlayfs. There
  // stat() and `maps` give different devices for one file, and two files may have the same device
  // and inode in `maps`.
  bool is_composite = false;
};

// From /proc/PID/mountinfo. False if a line has an unknown form.
bool ParseMounts(std::string_view text, std::vector<Mount>& mounts);

struct MappedFile {
  FileId id;
  std::string path;
};

// Replaces `files` with those in /proc/PID/maps. False if a line has an unknown form.
bool ParseMappedFiles(std::string_view text, std::vector<MappedFile>& files);

// A Unix socket that has a file. The connections that a server has accepted share its file.
struct BoundSocket {
  std::string name;            // as it was given to bind(), so it may be relative or out of date
  std::optional<FileId> file;  // with only the low 32 bits of the inode
};

using BoundSockets = std::map<uint64_t, BoundSocket>;  // by the socket's own inode

// From one datagram of a unix_diag dump.
DiagReply ParseUnixDiagReply(std::string_view reply, BoundSockets& sockets);

// From /proc/PID/net/unix, which has names alone. False if it is not that table.
bool ParseUnixTable(std::string_view text, BoundSockets& sockets);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_FILE_PARSE_H_
