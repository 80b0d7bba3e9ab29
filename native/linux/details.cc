#include "linux/details.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "environment.h"
#include "linux/procfs.h"
#include "posix/paths.h"

namespace proctable {
namespace {

Error ReadOwner(int dir, Row& row) {
  // Unlike the files in it, the directory has the effective user and group even after a setuid.
  struct stat info;
  if (fstat(dir, &info) < 0) return {errno, "fstat"};
  row.uid = info.st_uid;
  row.gid = info.st_gid;
  return {};
}

Error ReadArguments(int dir, Row& row) {
  std::string text;
  if (Error error = ReadFile(dir, "cmdline", text)) return error;
  // A process that has rewritten its title may have overwritten the last NUL.
  if (!text.empty() && text.back() != '\0') text.push_back('\0');
  row.argv = std::move(text);
  return {};
}

// Reads a link, without the " (deleted)" that the kernel appends to the path of a deleted file. A
// real name may end in those words too, and then they are kept.
Error ReadPath(int dir, const char* link, std::string& path) {
  constexpr std::string_view kDeleted = " (deleted)";
  if (Error error = ReadLink(dir, link, path)) return error;
  if (path.size() <= kDeleted.size()) return {};
  const size_t length = path.size() - kDeleted.size();
  if (path.compare(length, path.npos, kDeleted) != 0) return {};
  // The link count cannot tell the two apart, as a deleted file may have another hard link.
  struct stat linked;
  struct stat named;
  const bool is_real_name = fstatat(dir, link, &linked, 0) == 0 &&
                            stat(path.c_str(), &named) == 0 && linked.st_dev == named.st_dev &&
                            linked.st_ino == named.st_ino;
  if (!is_real_name) path.resize(length);
  return {};
}

Error ReadExecutable(int dir, Row& row) {
  if (Error error = ReadPath(dir, "exe", row.exe)) return error;
  row.program = LastName(row.exe);
  return {};
}

Error ReadDirectory(int dir, Row& row) { return ReadPath(dir, "cwd", row.cwd); }

double ToBytes(std::optional<uint64_t> kibibytes) {
  return kibibytes ? static_cast<double>(*kibibytes) * 1024 : kUnknown;
}

Error ReadCeiling(int dir, Row& row) {
  std::string text;
  if (Error error = ReadFile(dir, "status", text)) return error;
  row.ceiling_bytes = ToBytes(ParseCeiling(text));
  return {};
}

// Reads the footprint and the charge together, because the kernel walks the page tables each time
// that smaps_rollup or smaps is read.
Error ReadShares(int dir, uint32_t columns, Row& row) {
  std::string text;
  Error error = ReadFile(dir, "smaps_rollup", text);
  // ESRCH means that an exec replaced the address space between our open and our read.
  if (error.code == ESRCH) error = ReadFile(dir, "smaps_rollup", text);
  std::optional<uint64_t> charge = error ? std::nullopt : ParseChargeOfRollup(text);
  // Before Linux 4.14, and in gVisor, there is only the list of mappings. Before 5.3, only that
  // list tells one kind of page from another.
  if (error.code == ENOENT || (!error && !charge && (columns & kCharge))) {
    text.clear();
    error = ReadFile(dir, "smaps", text);
    if (!error && (columns & kCharge)) charge = ParseChargeOfMappings(text);
  }
  if (IsShortage(error)) return error;
  if (!error) row.footprint_bytes = ToBytes(ParsePss(text));
  row.charge_bytes = ToBytes(charge);
  if (charge || !(columns & kCharge)) return {};
  // Both files are closed to us if the process is not dumpable, or is another user's. Then the
  // ceiling, which anyone may read, stands in for the charge.
  error = ReadCeiling(dir, row);
  row.charge_bytes = row.ceiling_bytes;
  return error;
}

Error ReadDiskTraffic(int dir, Row& row) {
  std::string text;
  if (Error error = ReadFile(dir, "io", text)) return error;
  if (const auto traffic = ParseIo(text)) {
    row.read_bytes = static_cast<double>(traffic->read_bytes);
    row.written_bytes = static_cast<double>(traffic->written_bytes);
  }
  return {};
}

Error CountDescriptors(int dir, Row& row) {
  // Since Linux 6.2 the directory's size is the count, and anyone may see it. Before, it is 0.
  struct stat info;
  if (fstatat(dir, "fd", &info, 0) == 0 && info.st_size > 0) {
    row.descriptors = static_cast<double>(info.st_size);
    return {};
  }
  Fd folder;
  std::vector<Pid> above_zero;
  if (Error error = OpenAt(dir, "fd", O_DIRECTORY, folder)) return error;
  if (Error error = ListPids(folder.get(), above_zero)) return error;
  const bool has_zero = fstatat(folder.get(), "0", &info, AT_SYMLINK_NOFOLLOW) == 0;
  row.descriptors = static_cast<double>(above_zero.size() + has_zero);
  return {};
}

// An open `environ` belongs to one address space. If an exec or an exit takes that away in the
// middle of our read, the file simply ends early, so we check that it still has a first byte
// afterwards. The file is also empty while an exec is under way, which only `stat` can tell from an
// empty environment. In both cases `is_whole` is false.
Error ReadEnvironment(int dir, std::string& block, bool& is_whole) {
  Fd file;
  if (Error error = OpenAt(dir, "environ", 0, file)) return error;
  char chunk[4096];
  const auto read_at = [&](size_t offset, size_t most) {
    return RetryOnEintr([&] { return pread(file.get(), chunk, most, offset); });
  };
  for (ssize_t size; (size = read_at(block.size(), sizeof chunk)) != 0;) {
    if (size < 0) return {errno, "read"};
    block.append(chunk, size);
  }
  if (!block.empty()) {
    is_whole = read_at(0, 1) == 1;
    return {};
  }
  std::string stat;
  if (Error error = ReadFile(dir, "stat", stat)) return error;
  is_whole = ShowsEmptyEnvironment(stat);
  return {};
}

Error ReadVariables(int dir, const std::vector<std::string>& names, Row& row) {
  constexpr int kAttempts = 3;
  bool is_whole = false;
  for (int attempt = 0; attempt < kAttempts && !is_whole; attempt++) {
    std::string block;
    if (Error error = ReadEnvironment(dir, block, is_whole)) return error;
    if (is_whole) row.env = SelectSurvivingVariables(block, names);
  }
  return {};
}

constexpr struct {
  uint32_t columns;
  Error (*read)(int dir, Row& row);
} kReaders[] = {
    {kUid | kUser | kGid, ReadOwner},  {kArgv, ReadArguments},
    {kExe | kProgram, ReadExecutable}, {kCwd, ReadDirectory},
    {kCeiling, ReadCeiling},           {kReadBytes | kWrittenBytes, ReadDiskTraffic},
    {kDescriptors, CountDescriptors},
};

Error IfShortage(Error error) { return IsShortage(error) ? error : Error{}; }

}  // namespace

Error ReadDetails(int dir, uint32_t columns, const std::vector<std::string>& variables, Row& row) {
  for (const auto& reader : kReaders) {
    if (!(columns & reader.columns)) continue;
    if (Error error = IfShortage(reader.read(dir, row))) return error;
  }
  if (columns & (kFootprint | kCharge)) {
    if (Error error = IfShortage(ReadShares(dir, columns, row))) return error;
  }
  return columns & kEnv ? IfShortage(ReadVariables(dir, variables, row)) : Error{};
}

Error NameTerminal(uint32_t device, std::string& name) {
  constexpr unsigned kPseudoTerminals = 136;  // the one major number that sysfs does not list
  if (device == 0) return {};
  const std::string unit = std::to_string(minor(device));
  if (major(device) == kPseudoTerminals) {
    name = "pts/" + unit;
    return {};
  }
  const std::string link = "/sys/dev/char/" + std::to_string(major(device)) + ":" + unit;
  std::string path;
  if (Error error = ReadLink(AT_FDCWD, link.c_str(), path)) return IfShortage(error);
  name = LastName(path);
  return {};
}

}  // namespace proctable
