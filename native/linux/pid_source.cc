#include "linux/pid_source.h"

#include <sys/stat.h>

#include <algorithm>

#include "linux/procfs.h"

namespace proctable {
namespace {

constexpr size_t kChunk = 16;
constexpr size_t kListedChunk = 32;
constexpr size_t kLargeTable = 64;

}  // namespace

Error PidSource::BeginListing(int proc) {
  if (lseek(proc, 0, SEEK_SET) < 0) return {errno, "lseek"};
  while (given_.size() < kLargeTable) {
    const size_t before = given_.size();
    if (Error error = ListMorePids(proc, kLargeTable, given_)) return error;
    if (given_.size() == before) return {};
  }
  dir_ = proc;
  // The link count of /proc includes every process on the machine, in any namespace.
  struct stat info;
  if (fstat(proc, &info) == 0)
    expected_more_ = info.st_nlink - std::min<size_t>(info.st_nlink, given_.size());
  return {};
}

Error PidSource::Take(std::vector<Pid>& pids) {
  const size_t begin = std::min(next_.fetch_add(kChunk), given_.size());
  pids.assign(given_.begin() + begin, given_.begin() + std::min(begin + kChunk, given_.size()));
  // The kernel gives each entry to exactly one of the threads that share a directory.
  return pids.empty() && dir_ >= 0 ? ListMorePids(dir_, kListedChunk, pids) : Error{};
}

}  // namespace proctable
