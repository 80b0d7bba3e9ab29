// Who uses a file. libproc's own search, proc_listpidspath(), knows nothing of what is under a
// folder, and drops without a word a process that refuses it.
#include "files.h"

#include <fcntl.h>
#include <sys/proc_info.h>
#include <sys/stat.h>

#include <cstring>

#include "darwin/descriptors.h"
#include "darwin/kinfo.h"
#include "darwin/xnu.h"
#include "posix/fd.h"
#include "posix/paths.h"

namespace proctable {
namespace {

// The flavour of proc_pidinfo() that gives the first mapping of a file at or after an address. The
// SDK omits it.
constexpr int kMappedFileFlavor = 22;

// The tests compile against an imitation of the SDK. These checks keep both to the same layout.
static_assert(sizeof(vnode_fdinfowithpath) == 1200);
static_assert(offsetof(vnode_fdinfowithpath, pvip.vip_vi.vi_stat.vst_nlink) == 30);
static_assert(offsetof(vnode_fdinfowithpath, pvip.vip_vi.vi_stat.vst_ino) == 32);
static_assert(sizeof(proc_regionwithpathinfo) == 1272);
static_assert(offsetof(proc_regionwithpathinfo, prp_prinfo.pri_address) == 80);
static_assert(offsetof(socket_fdinfo, psi.soi_proto.pri_un.unsi_addr) == 280);

std::string_view PathOf(const vnode_info_path& file) {
  return {file.vip_path, strnlen(file.vip_path, sizeof file.vip_path)};
}

// Spells a path as the kernel does for a process's files. That resolves links, corrects the case of
// its letters, and picks one of the two names that each folder on the data volume has.
Error SpellAsKernel(const std::string& folder, std::string& spelt) {
  ResolvedPath path = ResolvePath(folder);
  // O_EVTONLY is how a watcher opens a folder. Searches ignore those, so none takes us for a user.
  const Fd dir(RetryOnEintr(
      [&] { return open(path.reached.c_str(), O_EVTONLY | O_DIRECTORY | O_CLOEXEC); }));
  vnode_fdinfowithpath info;
  const Error error = dir ? ReadDescriptorInfo(getpid(), dir.get(), PROC_PIDFDVNODEPATHINFO, info)
                          : Error{errno, "open"};
  if (IsShortage(error)) return error;
  if (!error && !PathOf(info.pvip).empty()) path.reached = PathOf(info.pvip);
  spelt = path.Whole();
  return {};
}

class FileSearcher {
 public:
  Error Open(const FileQuery& query) {
    only_as_cwd_ = query.only_as_cwd;
    if (stat(query.path.c_str(), &target_) < 0 && !only_as_cwd_) {
      return AsPathError({errno, "stat"});
    }
    is_folder_ = only_as_cwd_ || S_ISDIR(target_.st_mode);
    return SpellAsKernel(query.path, path_);
  }

  Error Search(Pid pid, bool& is_user) {
    is_user_ = false;
    doubt_ = {};
    proc_vnodepathinfo folders{};
    doubt_.Note(ReadPidInfo(pid, PROC_PIDVNODEPATHINFO, folders));
    if (doubt_.error.code == EPERM || doubt_.error.code == ESRCH) return doubt_.error;
    if (!doubt_.error) Consider(folders.pvi_cdir);
    if (!is_user_ && !only_as_cwd_) doubt_.Note(SearchDescriptors(pid, PathOf(folders.pvi_cdir)));
    // The executable is one of the mappings.
    if (!is_user_ && !only_as_cwd_) doubt_.Note(SearchMappings(pid));
    is_user = is_user_;
    return is_user ? Error{} : doubt_.error;
  }

 private:
  void Consider(const vnode_info_path& file) {
    const vinfo_stat& info = file.vip_vi.vi_stat;
    const bool is_on_volume = info.vst_dev == static_cast<uint32_t>(target_.st_dev);
    is_user_ |= is_on_volume && info.vst_ino == target_.st_ino && info.vst_ino != 0;
    if (!is_folder_) return;
    const std::string_view path = PathOf(file);
    is_user_ |= PathBelow(path_, path).has_value();
    // The kernel gives an empty path for one that is longer than 1,023 bytes. Such a file on the
    // folder's volume may be under the folder.
    if (path.empty() && is_on_volume && info.vst_nlink > 0)
      doubt_.Note({ENAMETOOLONG, "proc_pidinfo"});
  }

  Error SearchDescriptors(Pid pid, std::string_view cwd) {
    if (Error error = ListDescriptors(pid, descriptors_)) return error;
    const bool wants_sockets = is_folder_ || S_ISSOCK(target_.st_mode);
    for (const auto& [fd, type] : descriptors_) {
      Error error;
      if (type == PROX_FDTYPE_VNODE) error = SearchFile(pid, fd);
      if (type == PROX_FDTYPE_SOCKET && wants_sockets) error = SearchSocket(pid, fd, cwd);
      // These errors mean that the descriptor has been closed since it was listed, or revoked, as a
      // terminal's is at a hang-up.
      if (error.code != EBADF && error.code != ENOTSOCK && error.code != ENOENT) doubt_.Note(error);
      if (is_user_) break;
    }
    return {};
  }

  Error SearchFile(Pid pid, int fd) {
    vnode_fdinfowithpath info;
    if (Error error = ReadDescriptorInfo(pid, fd, PROC_PIDFDVNODEPATHINFO, info)) return error;
    if (!(info.pfi.fi_openflags & O_EVTONLY)) Consider(info.pvip);
    return {};
  }

  // The kernel tells only the name that a socket was bound to. A client's has none.
  Error SearchSocket(Pid pid, int fd, std::string_view cwd) {
    socket_fdinfo info;
    if (Error error = ReadDescriptorInfo(pid, fd, PROC_PIDFDSOCKETINFO, info)) return error;
    if (info.psi.soi_kind != SOCKINFO_UN) return {};
    const auto& address = info.psi.soi_proto.pri_un.unsi_addr.ua_dummy;
    constexpr size_t kNameAt = 2;  // after the length and the family
    std::string name(address + kNameAt, strnlen(address + kNameAt, sizeof address - kNameAt));
    if (name.empty() || (!is_folder_ && LastName(name) != LastName(path_))) return {};
    if (name[0] != '/') name = JoinPath(cwd, "/" + name);
    if (struct stat file; !is_folder_) {
      is_user_ |= stat(name.c_str(), &file) == 0 && file.st_dev == target_.st_dev &&
                  file.st_ino == target_.st_ino;
      return {};
    }
    std::string folder;
    if (Error error = SpellAsKernel(name.substr(0, name.rfind('/') + 1), folder)) return error;
    is_user_ |= PathBelow(path_, folder).has_value();
    return {};
  }

  Error SearchMappings(Pid pid) {
    for (uint64_t address = 0; !is_user_;) {
      proc_regionwithpathinfo info;
      if (Error error = ReadPidInfo(pid, kMappedFileFlavor, info, address)) {
        return error.code == EINVAL ? Error{} : error;  // EINVAL: there is no more
      }
      Consider(info.prp_vip);
      // A mapping may have no size.
      address = std::max(address + 1, info.prp_prinfo.pri_address + info.prp_prinfo.pri_size);
    }
    return {};
  }

  std::string path_;
  struct stat target_ {};
  bool is_folder_ = false;
  bool only_as_cwd_ = false;

  // The state of the process that is being searched.
  bool is_user_ = false;
  Doubt doubt_;
  std::vector<proc_fdinfo> descriptors_;
};

}  // namespace

Error ReadFileUsers(const FileQuery& query, FileUsers& found) {
  FileSearcher searcher;
  if (Error error = searcher.Open(query)) return error;
  // The rows are read before the files are. The caller reads each user again, and if it still has
  // this start time, then the files were its own.
  const auto search = [&](const std::vector<Pid>& pids, bool& missed_any) -> Error {
    std::vector<Row> rows;
    if (Error error = ReadPidRows(pids, 0, rows)) return error;
    missed_any |= rows.size() < pids.size();
    for (const Row& row : rows) {
      bool is_user = false;
      const Error error = searcher.Search(row.pid, is_user);
      if (IsShortage(error)) return error;
      if (is_user) found.users.push_back({row.pid, row.start});
      if (error && error.code != ESRCH) found.withheld.push_back(row.pid);
      missed_any |= error.code == ESRCH;
    }
    return {};
  };
  const auto list = [](std::vector<Pid>& pids) { return ListPids(kEveryGroup, pids); };
  return SearchWithNewborns(query, found, list, search);
}

}  // namespace proctable
