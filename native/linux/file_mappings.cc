#include "linux/file_mappings.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <atomic>
#include <climits>

namespace proctable {
namespace {

// The kernel's struct procmap_query, from Linux 6.11.
struct MappingQuery {
  uint64_t size, flags, address;
  uint64_t start, end, unused1[3], inode;
  uint32_t device_major, device_minor, path_size, unused2;
  uint64_t path, unused3;
};
static_assert(sizeof(MappingQuery) == 104);

// Asks for the first mapping of a file at or after `address`. ENOENT if there is none.
Error QueryMapping(int maps, uint64_t address, char (*path)[PATH_MAX], MappingQuery& query) {
  constexpr uint64_t kCoveringOrNext = 0x10, kFileBacked = 0x20;
  query = {};
  query.size = sizeof query;
  query.flags = kCoveringOrNext | kFileBacked;
  query.address = address;
  query.path = reinterpret_cast<uintptr_t>(path);
  query.path_size = path ? sizeof *path : 0;
  // The C libraries disagree on the type of ioctl()'s request.
  const auto call = [&] { return syscall(SYS_ioctl, maps, _IOWR('f', 17, MappingQuery), &query); };
  return RetryOnEintr(call) < 0 ? Error{errno, "ioctl"} : Error{};
}

// Lists by ioctl. Formatting the text of `maps`, a line for each mapping, would be most of the cost
// of a search.
Error QueryMappedFiles(int maps, bool needs_paths, std::vector<MappedFile>& files) {
  files.clear();
  for (MappingQuery query{};;) {
    Error error = QueryMapping(maps, query.end, nullptr, query);
    const FileId id{ToDevice(query.device_major, query.device_minor), query.inode};
    if (!error && !files.empty() && files.back().id == id) continue;
    char path[PATH_MAX];
    path[0] = '\0';
    if (!error && needs_paths) error = QueryMapping(maps, query.start, &path, query);
    if (error) return error.code == ENOENT ? Error{} : error;
    files.push_back({{ToDevice(query.device_major, query.device_minor), query.inode}, path});
  }
}

}  // namespace

Error ListMappedFiles(const Procfs& proc, const std::string& task, bool needs_paths,
                      std::vector<MappedFile>& files) {
  static std::atomic<bool> has_query{true};
  const std::string name = task + "maps";
  if (has_query) {
    Fd maps;
    if (Error error = OpenAt(proc.fd(), name.c_str(), 0, maps)) return error;
    const Error error = QueryMappedFiles(maps.get(), needs_paths, files);
    if (!error) return {};
    if (error.code == ENOTTY) has_query = false;
  }
  std::string text;
  if (Error error = ReadFile(proc.fd(), name.c_str(), text)) return error;
  return ParseMappedFiles(text, files) ? Error{} : Error{EPROTO, "read"};
}

}  // namespace proctable
