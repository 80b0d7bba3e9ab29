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

bool IsEventQueue(const Links::value_type& entry) {
  return std::count(std::begin(kEventQueues), std::end(kEventQueues), entry.second) > 0;
}

Error ReadOwnLinks(Links& links) {
  Fd folder;
  std::vector<Pid> numbers;
  if (Error error = OpenAt(AT_FDCWD, "/proc/self/fd", O_RDONLY | O_DIRECTORY, folder)) return error;
  if (Error error = ListPids(folder.get(), numbers)) return error;
  for (const int fd : numbers) {
    if (fd <= STDERR_FILENO || fd == folder.get()) continue;
    if (Error error = ReadLink(folder.get(), PidPath(fd).c_str(), links[fd])) return error;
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

// libuv opens a loop's epoll, then its pipes, then its eventfd, and each gets the lowest free
// number.
bool LiesAmongEventQueues(const Links& ours, int fd) {
  return std::any_of(ours.begin(), ours.find(fd), IsEventQueue) &&
         std::any_of(ours.find(fd), ours.end(), IsEventQueue);
}

std::vector<Pid> ListAncestors() {
  std::vector<Pid> ancestors;
  for (Pid pid = getppid(); pid > 0 && !std::count(ancestors.begin(), ancestors.end(), pid);) {
    ancestors.push_back(pid);
    Table table;
    if (ReadTable({Scope::kPids, {pid}}, table) || table.rows.empty()) break;
    pid = table.rows.front().ppid;
  }
  return ancestors;
}

bool Holds(Pid pid, int fd, const std::string& link) {
  const std::string path = "/proc/" + std::to_string(pid) + "/fd/" + std::to_string(fd);
  std::string theirs;
  return !ReadLink(AT_FDCWD, path.c_str(), theirs) && theirs == link;
}

}  // namespace

Error ListInheritedDescriptors(std::vector<int>& descriptors) {
  Links ours;
  if (Error error = ReadOwnLinks(ours)) return error;
  // Linux does not say whether a pipe is shared, so we look for it in those who may have passed it
  // on.
  const std::vector<Pid> ancestors = ListAncestors();
  for (const auto& entry : ours) {
    const int fd = entry.first;
    const auto has_it = [&](Pid pid) { return Holds(pid, fd, entry.second); };
    const bool is_loops_pipe = HasOtherEnd(ours, fd) && LiesAmongEventQueues(ours, fd) &&
                               std::none_of(ancestors.begin(), ancestors.end(), has_it);
    if (!is_loops_pipe && !IsEventQueue(entry)) descriptors.push_back(fd);
  }
  return {};
}

// The file is refused if Node was given a capability, as it often is to listen on port 80.
std::string ReadFirstEnvironment() {
  std::string block;
  return ReadFile(AT_FDCWD, "/proc/self/environ", block) ? std::string() : block;
}

}  // namespace proctable
