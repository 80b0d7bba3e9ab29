// Who uses a file: each process's working folder, descriptors, mappings and executable.
#include "files.h"

#include <fcntl.h>

#include <atomic>
#include <map>

#include "linux/file_mappings.h"
#include "linux/file_sockets.h"
#include "linux/file_target.h"
#include "linux/row.h"
#include "linux/search.h"
#include "linux/threads.h"
#include "posix/paths.h"

namespace proctable {
namespace {

// One thread's part of a search. Besides /proc it has one descriptor open at a time. It never opens
// the files that it examines, so two searches at once do not report each other as users.
class FileSearcher {
 public:
  FileSearcher(const Procfs& proc, const FileTarget& target, bool only_as_cwd)
      : proc_(proc), target_(target), only_as_cwd_(only_as_cwd) {
    // On a kernel without namespaces these stay empty, and every process counts as being in ours.
    (void)ReadLink(proc.fd(), "self/ns/mnt", own_mounts_name_);
    (void)ReadLink(proc.fd(), "self/ns/net", own_network_name_);
  }

  Error Search(Pid pid) {
    if (Error error = SearchProcess(pid); !is_user_) return error;
    // The PID may have been reused during that search. So read the start time, and search again. If
    // the caller then finds the process alive with that start, the second search was of it.
    Row row;
    if (Error error = ReadRow(proc_, pid, {}, row)) return error;
    const Error error = SearchProcess(pid);
    if (!is_user_) return error;
    users.push_back({pid, row.start});
    return {};
  }

  std::vector<Holder> users;

 private:
  Error SearchProcess(Pid pid) {
    const Error error = SearchTask(PidPath(pid));
    if (!error || is_user_ || IsShortage(error)) return error;
    Pid thread = 0;
    if (Error unlisted = FindOtherThread(proc_, pid, thread)) return unlisted;
    return thread == 0 ? error : SearchTask(PidPath(pid, thread, "."));
  }

  Error SearchTask(const PidPath& path) {
    task_.assign(path.c_str()).push_back('/');
    is_user_ = false;
    doubt_ = {};
    table_ = nullptr;
    if (target_.is_folder()) {
      if (Error error = FindMountTable()) return error;
      doubt_.Note(SearchLink(proc_.fd(), task_ + "cwd"));
    }
    if (is_user_ || only_as_cwd_) return doubt_.error;
    if (Error error = SearchDescriptors(); error || is_user_) return error;
    doubt_.Note(SearchSockets());
    doubt_.Note(SearchMappings());
    // Last, because an exiting process drops its executable before its other files. If this link
    // can still be read, no exit has hidden a file from the steps above.
    doubt_.Note(SearchLink(proc_.fd(), task_ + "exe"));
    return doubt_.error;
  }

  Error SearchLink(int dir, const std::string& link) {
    if (target_.is_folder() || target_.is_socket()) {
      if (Error error = ReadLink(dir, link.c_str(), text_)) return error;
      if (const uint64_t inode = ParseSocketLink(text_)) socket_inodes_.push_back(inode);
      if (!target_.is_folder() || !target_.MayInclude(*table_, text_)) return {};
    }
    FileFacts facts;
    if (Error error = ReadFileFacts(dir, link.c_str(), facts)) return error;
    if (target_.is_folder() && target_.exists()) {
      if (Error error = ClimbToSurvivor(dir, link, text_, facts)) return error;
    }
    is_user_ |=
        target_.is_folder() ? target_.Includes(*table_, text_, facts) : facts.id == target_.id();
    return {};
  }

  Error SearchDescriptors() {
    socket_inodes_.clear();
    Fd dir;
    if (Error error = OpenAt(proc_.fd(), (task_ + "fd").c_str(), O_DIRECTORY, dir)) return error;
    if (Error error = ListDescriptors(dir.get(), numbers_)) return error;
    for (size_t i = 0; i < numbers_.size() && !is_user_; i++) {
      const Error error = SearchLink(dir.get(), std::to_string(numbers_[i]));
      if (error.code != ENOENT) doubt_.Note(error);
    }
    return {};
  }

  Error SearchMappings() {
    const bool goes_by_path = target_.is_folder() || target_.mount().is_composite;
    if (Error error = goes_by_path ? FindMountTable() : Error{}) return error;
    if (Error error = ListMappedFiles(proc_, task_, goes_by_path, mapped_)) return error;
    for (const MappedFile& file : mapped_) {
      is_user_ = is_user_ || (goes_by_path ? IncludesMapped(file) : file.id == target_.id());
    }
    return {};
  }

  bool IncludesMapped(const MappedFile& file) const {
    const std::string& path = file.path;
    if (target_.MayInclude(*table_, path) && target_.Includes(*table_, path, {file.id, {}})) {
      return true;
    }
    // The target may have been mapped by another of its hard links.
    FileFacts facts;
    return !target_.is_folder() && file.id.inode == target_.id().inode &&
           !ReadFileFacts(proc_.fd(), (task_ + "root" + path).c_str(), facts) &&
           facts.id == target_.id();
  }

  Error SearchSockets() {
    if (socket_inodes_.empty()) return {};
    // A socket stays in the network namespace where it was made, even if its holder has moved to
    // another. So look in ours as well as in the holder's.
    std::string names[] = {own_network_name_, own_network_name_};
    if (!own_network_name_.empty()) {
      if (Error error = ReadLink(proc_.fd(), (task_ + "ns/net").c_str(), names[1])) return error;
    }
    for (const std::string& name : names) {
      if (!sockets_.count(name)) {
        BoundSockets listed;
        const Error error = name == own_network_name_ ? ListOwnBoundSockets(proc_, listed)
                                                      : ListBoundSockets(proc_, task_, listed);
        if (error) return error;
        sockets_[name] = std::move(listed);
      }
      const BoundSockets& bound = sockets_[name];
      for (const uint64_t inode : socket_inodes_) {
        if (const auto at = bound.find(inode); at != bound.end())
          doubt_.Note(SearchSocket(at->second));
      }
      if (names[0] == names[1]) break;
    }
    return {};
  }

  Error SearchSocket(const BoundSocket& socket) {
    const bool is_on_same_device = socket.file && socket.file->device == target_.mount().device;
    if (socket.file && target_.is_socket()) {
      const auto inode = static_cast<uint32_t>(target_.id().inode);
      if (!is_on_same_device || socket.file->inode != inode) return {};
      is_user_ |= !target_.mount().is_composite;
      if (is_user_) return {};
    }
    std::string path = socket.name;
    if (path[0] != '/') {
      if (Error error = ReadLink(proc_.fd(), (task_ + "cwd").c_str(), path)) return error;
      path = JoinPath(path, "/" + socket.name);
    }
    if (Error error = FindMountTable()) return error;
    // Links are followed only on the target's own file system, since another may have stalled.
    if (is_on_same_device && table_ == &target_.own_table()) path = ResolvePath(path).Whole();
    const bool has_dot_dot = path.find("/../") != path.npos;
    is_user_ |= !has_dot_dot && target_.Includes(*table_, path, {socket.file, {}});
    // The socket's name may differ from the target's path and still lead there through a link. If
    // so we cannot tell, and the process is reported as withheld.
    const bool may_be_target =
        target_.is_socket() && (socket.file || LastName(path) == LastName(target_.path()));
    return may_be_target ? Error{EPERM, "sock_diag"} : Error{};
  }

  // Sets `table_` to the mounts of the task that is being searched.
  Error FindMountTable() {
    if (table_) return {};
    std::string name;
    if (!own_mounts_name_.empty()) {
      if (Error error = ReadLink(proc_.fd(), (task_ + "ns/mnt").c_str(), name)) return error;
    }
    if (name == own_mounts_name_) {
      table_ = &target_.own_table();
      return {};
    }
    std::string root;
    if (Error error = ReadLink(proc_.fd(), (task_ + "root").c_str(), root)) return error;
    if (!tables_.count(name + root)) {
      MountTable table;
      if (Error error = target_.ReadTable(proc_, task_, root, table)) return error;
      tables_[name + root] = std::move(table);
    }
    table_ = &tables_[name + root];
    return {};
  }

  const Procfs& proc_;
  const FileTarget& target_;
  const bool only_as_cwd_;
  std::string own_mounts_name_;
  std::string own_network_name_;
  std::map<std::string, MountTable> tables_;     // by namespace and root
  std::map<std::string, BoundSockets> sockets_;  // by namespace

  // The state of the task that is being searched.
  std::string task_;  // such as "123/"
  bool is_user_ = false;
  Doubt doubt_;
  const MountTable* table_ = nullptr;
  std::vector<int> numbers_;
  std::vector<uint64_t> socket_inodes_;
  std::vector<MappedFile> mapped_;
  std::string text_;
};

// Whether a process that could not be searched has exited or is exiting. The error does not tell,
// because an exiting process refuses just as another user's does. But it has no memory left.
bool HasEnded(const Procfs& proc, Pid pid) {
  Row row;
  if (Error error = ReadRow(proc, pid, {Scope::kPids, {}, kVirtual}, row))
    return error.code != EPERM;
  return row.virtual_bytes <= 0;
}

}  // namespace

Error ReadFileUsers(const FileQuery& query, FileUsers& found) {
  Procfs proc;
  FileTarget target;
  if (Error error = proc.Open()) return error;
  if (Error error = target.Open(proc, query)) return error;
  if (Error error = query.among ? Error{} : proc.HidesProcesses(found.hidden)) return error;

  const auto search_on = [&](size_t threads, const std::vector<Pid>& pids, bool& missed_any) {
    std::vector<FileSearcher> searchers(threads, FileSearcher(proc, target, query.only_as_cwd));
    std::atomic<bool> has_missed{missed_any};
    const auto search = [&](size_t thread, Pid pid) {
      const Error error = searchers[thread].Search(pid);
      if (error && !has_missed && HasEnded(proc, pid)) has_missed = true;
      return error;
    };
    if (Error error = SearchProcesses(pids, threads, search, found.withheld)) return error;
    for (const FileSearcher& searcher : searchers) {
      found.users.insert(found.users.end(), searcher.users.begin(), searcher.users.end());
    }
    missed_any = has_missed;
    return Error{};
  };
  const auto search = [&](const std::vector<Pid>& pids, bool& missed_any) {
    const size_t threads = CountThreads(pids.size(), query.in_background ? 1 : 0);
    const Error error = search_on(threads, pids, missed_any);
    // If several threads ran out of descriptors, one alone may not.
    return error && threads > 1 ? search_on(1, pids, missed_any) : error;
  };
  const auto list = [&](std::vector<Pid>& pids) { return ListPids(proc.fd(), pids); };
  return SearchWithNewborns(query, found, list, search);
}

}  // namespace proctable
