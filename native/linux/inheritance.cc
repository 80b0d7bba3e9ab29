#include "posix/inheritance.h"

#include <fcntl.h>

#include <algorithm>
#include <iterator>
#include <map>

#include "linux/procfs.h"

namespace proctable {
namespace {

// What /proc shows for each descriptor, such as "pipe:[1234]".
using Links = std::map<int, std::string>;

constexpr std::string_view kEventQueues[] = {"anon_inode:[eventpoll]", "anon_inode:[eventfd]",
                                             "anon_inode:[io_uring]"};

Error ReadLinksAboveStderr(const char* path, Links& links) {
  Fd folder;
  std::vector<Pid> numbers;
  if (Error error = OpenAt(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, folder)) return error;
  if (Error error = ListPids(folder.get(), numbers)) return error;
  std::string link;
  for (const int fd : numbers) {
    if (fd > STDERR_FILENO && !ReadLink(folder.get(), PidPath(fd).c_str(), link)) links[fd] = link;
  }
  return {};
}

bool HasOtherEnd(const Links& ours, int fd) {
  const auto mode = [](int it) { return fcntl(it, F_GETFL) & O_ACCMODE; };
  const std::string& link = ours.at(fd);
  return link.rfind("pipe:", 0) == 0 && std::any_of(ours.begin(), ours.end(), [&](const auto& it) {
           return it.second == link && mode(it.first) != mode(fd);
         });
}

}  // namespace

Error ListInheritedDescriptors(std::vector<int>& descriptors) {
  Links ours, parents;
  if (Error error = ReadLinksAboveStderr("/proc/self/fd", ours)) return error;
  // Linux does not say whether a pipe is shared, so ask the parent. It may be another user's.
  (void)ReadLinksAboveStderr(("/proc/" + std::to_string(getppid()) + "/fd").c_str(), parents);
  for (const auto& entry : ours) {
    const auto& [fd, link] = entry;
    if (fcntl(fd, F_GETFD) < 0) continue;  // that of the listing itself
    if (std::count(std::begin(kEventQueues), std::end(kEventQueues), link)) continue;
    const bool is_shared = std::any_of(parents.begin(), parents.end(),
                                       [&](const auto& it) { return it.second == entry.second; });
    if (is_shared || !HasOtherEnd(ours, fd)) descriptors.push_back(fd);
  }
  return {};
}

// The file is refused if Node was given a capability, as it often is to listen on port 80.
std::string ReadFirstEnvironment() {
  std::string block;
  return ReadFile(AT_FDCWD, "/proc/self/environ", block) ? std::string() : block;
}

}  // namespace proctable
