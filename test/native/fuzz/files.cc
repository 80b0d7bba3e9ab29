// libFuzzer target for the lists of mounts, mapped files and Unix sockets.
#include <string>

#include "linux/file_parse.h"
#include "require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace proctable;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  std::vector<MappedFile> files;
  ParseMappedFiles(input, files);
  for (const MappedFile& file : files) Require(file.path[0] == '/' && file.id.inode != 0);

  BoundSockets sockets;
  ParseUnixDiagReply(input, sockets);
  ParseUnixTable(input, sockets);
  for (const auto& [inode, socket] : sockets) Require(!socket.name.empty());

  std::vector<Mount> mounts;
  ParseMounts(input, mounts);

  // Any name comes back as it was, once it has been escaped as the kernel does it.
  std::string escaped;
  for (const char it : input) {
    escaped += it == ' ' ? "\\040" : it == '\n' ? "\\012" : it == '\\' ? "\\134" : std::string{it};
  }
  mounts.clear();
  Require(ParseMounts("1 0 8:1 / /" + escaped + " rw - ext4 /dev/sda rw\n", mounts));
  Require(mounts.size() == 1 && mounts[0].point.substr(1) == input);
  return 0;
}
