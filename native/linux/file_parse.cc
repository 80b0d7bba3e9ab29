#include "linux/file_parse.h"

// The C library's network headers must come before the kernel's.
#include <sys/socket.h>
//
#include <linux/unix_diag.h>

#include <algorithm>
#include <charconv>

#include "linux/diag_parse.h"

namespace proctable {
namespace {

// Removes and returns the text up to the next separator.
std::string_view Take(std::string_view& text, char separator = ' ') {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

void SkipSpaces(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
}

bool TakeNumber(std::string_view& text, int base, uint64_t& value, char separator = ' ') {
  const std::string_view digits = Take(text, separator);
  const auto result = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  return result.ec == std::errc() && result.ptr == digits.data() + digits.size();
}

bool TakeDevice(std::string_view& text, int base, uint64_t& device) {
  uint64_t high = 0;
  uint64_t low = 0;
  if (!TakeNumber(text, base, high, ':') || !TakeNumber(text, base, low)) return false;
  device = ToDevice(high, low);
  return true;
}

char OctalDigit(int bits) { return static_cast<char>('0' + (bits & 7)); }

// The kernel prints some characters of a path as octal escapes, such as \040 for a space. Which
// ones depends on the file, so the caller names them in `escaped`.
std::string Unescape(std::string_view path, std::string_view escaped) {
  std::string plain(path);
  for (size_t at = 0; (at = plain.find('\\', at)) != plain.npos; at++) {
    for (const char it : escaped) {
      const char code[] = {'\\', OctalDigit(it >> 6), OctalDigit(it >> 3), OctalDigit(it), '\0'};
      if (plain.compare(at, 4, code) != 0) continue;
      plain.replace(at, 4, 1, it);
      break;
    }
  }
  return plain;
}

bool ParseDiagSocket(std::string_view message, BoundSockets& sockets) {
  unix_diag_msg entry;
  if (!TakeRecord(message, entry)) return false;
  BoundSocket socket;
  while (!message.empty()) {
    nlattr attribute;
    std::string_view value;
    if (!TakeAttribute(message, attribute, value)) return false;
    if (attribute.nla_type == UNIX_DIAG_NAME) socket.name = Take(value, '\0');
    if (unix_diag_vfs file; attribute.nla_type == UNIX_DIAG_VFS && TakeRecord(value, file)) {
      constexpr int kMinorBits = 20;  // this is the kernel's own form of a device number
      const uint32_t device = file.udiag_vfs_dev;
      socket.file = {ToDevice(device >> kMinorBits, device % (1 << kMinorBits)),
                     file.udiag_vfs_ino};
    }
  }
  if (socket.file && !socket.name.empty()) sockets[entry.udiag_ino] = std::move(socket);
  return true;
}

}  // namespace

// "36 35 98:0 /root /point rw,noatime master:1 - ext3 /dev/root rw"
bool ParseMounts(std::string_view text, std::vector<Mount>& mounts) {
  constexpr std::string_view kEscaped = " \t\n\\#";
  while (!text.empty()) {
    std::string_view line = Take(text, '\n');
    Mount mount;
    uint64_t parent = 0;
    if (!TakeNumber(line, 10, mount.id) || !TakeNumber(line, 10, parent) ||
        !TakeDevice(line, 10, mount.device)) {
      return false;
    }
    mount.root = Unescape(Take(line), kEscaped);
    mount.point = Unescape(Take(line), kEscaped);
    while (Take(line) != "-") {
      if (line.empty()) return false;
    }
    const std::string_view type = Take(line);
    mount.is_composite = type == "overlay" || type == "btrfs" || type == "bcachefs";
    mounts.push_back(std::move(mount));
  }
  return true;
}

// "00400000-00452000 r-xp 00000000 08:02 173521      /usr/bin/dbus-daemon"
bool ParseMappedFiles(std::string_view text, std::vector<MappedFile>& files) {
  files.clear();
  while (!text.empty()) {
    std::string_view line = Take(text, '\n');
    for (int skipped = 0; skipped < 3; skipped++) Take(line);
    FileId id;
    if (!TakeDevice(line, 16, id.device) || !TakeNumber(line, 10, id.inode)) return false;
    const size_t path_at = line.find('/');
    // A program or a library has several mappings in a row, and is listed once.
    if (id.inode == 0 || path_at == line.npos || (!files.empty() && files.back().id == id))
      continue;
    files.push_back({id, Unescape(line.substr(path_at), "\n")});
  }
  return true;
}

DiagReply ParseUnixDiagReply(std::string_view reply, BoundSockets& sockets) {
  return ParseDiagPage(reply,
                       [&](std::string_view body) { return ParseDiagSocket(body, sockets); });
}

// "0000000000000000: 00000002 00000000 00010000 0001 01  4242 /run/app.sock"
bool ParseUnixTable(std::string_view text, BoundSockets& sockets) {
  // Without its headings it is not the table: a sandbox may have put an empty file in its place.
  if (Take(text, '\n').find("Inode") == text.npos) return false;
  while (!text.empty()) {
    std::string_view line = Take(text, '\n');
    for (int skipped = 0; skipped < 6; skipped++) Take(line);
    SkipSpaces(line);
    // The kernel does not escape a newline in a socket's name, so a malformed line is skipped.
    uint64_t inode = 0;
    const bool has_name = TakeNumber(line, 10, inode) && !line.empty();
    if (has_name && line[0] != '@') sockets[inode].name = line;
  }
  return true;
}

}  // namespace proctable
