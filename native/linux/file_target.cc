#include "linux/file_target.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "posix/paths.h"

namespace proctable {
namespace {

// What /proc adds to the path of a deleted file. A real name may end so too.
constexpr std::string_view kDeleted = " (deleted)";

// The id that we give to a mount which mountinfo does not list.
constexpr uint64_t kUnlisted = UINT64_MAX;

// The kernel's struct statx, which old C libraries do not declare.
struct Statx {
  uint32_t mask;
  uint32_t unused0[3];
  uint32_t links;
  uint32_t unused1[2];
  uint16_t mode;
  uint64_t inode;
  uint64_t unused2[12];
  uint32_t device_major, device_minor;
  uint64_t mount;
  uint64_t unused3[13];
};
static_assert(sizeof(Statx) == 256 && offsetof(Statx, mount) == 0x90);

constexpr uint32_t kStatxType = 0x1, kStatxLinks = 0x4, kStatxInode = 0x100, kStatxMount = 0x1000;

bool CallStatx([[maybe_unused]] int dir, [[maybe_unused]] const char* path,
               [[maybe_unused]] uint32_t mask, [[maybe_unused]] Statx& info) {
// Older versions of Android answer it with SIGSYS.
#if defined(SYS_statx) && !defined(__ANDROID__)
  constexpr int kDontSync = 0x4000;
  return RetryOnEintr([&] { return syscall(SYS_statx, dir, path, kDontSync, mask, &info); }) == 0;
#else
  errno = ENOSYS;
  return false;
#endif
}

std::string_view WithoutDeleted(std::string_view path) {
  const size_t length = path.size() - std::min(path.size(), kDeleted.size());
  return path.substr(length) == kDeleted ? path.substr(0, length) : path;
}

const Mount* FindMount(const MountTable& table, const FileFacts& facts) {
  const auto found = std::find_if(table.mounts.begin(), table.mounts.end(),
                                  [&](const Mount& it) { return it.id == facts.mount; });
  return found == table.mounts.end() ? nullptr : &*found;
}

// For a file whose mount id is unknown or unlisted: the innermost and latest mount on its path that
// could hold a file of its device.
const Mount* GuessMount(const MountTable& table, std::string_view path, const FileFacts& facts) {
  const Mount* best = nullptr;
  for (const Mount& mount : table.mounts) {
    if (facts.id && facts.id->device != mount.device && !mount.is_composite) continue;
    if (!PathBelow(mount.point, WithoutDeleted(path)) && mount.point != path) continue;
    if (!best || mount.point.size() >= best->point.size()) best = &mount;
  }
  return best;
}

// False only if `path`, in our own namespace, is known not to lead to the file.
bool MayBeAt(const std::string& path, const FileFacts& facts) {
  FileFacts there;
  if (Error error = ReadFileFacts(AT_FDCWD, path.c_str(), there)) return error.code == EACCES;
  return !facts.id || facts.id->inode == there.id->inode;
}

}  // namespace

Error ReadFileFacts(int dir, const char* path, FileFacts& facts) {
  // Another user's FUSE mount refuses statx() even to root, unless no field is asked for. That call
  // still tells the device.
  if (Statx info{};
      CallStatx(dir, path, kStatxType | kStatxLinks | kStatxInode | kStatxMount, info) ||
      (errno == EACCES && CallStatx(dir, path, 0, info))) {
    facts = {FileId{ToDevice(info.device_major, info.device_minor), info.inode}, {}, info.mode};
    facts.is_deleted = (info.mask & kStatxLinks) && info.links == 0;
    if (info.mask & kStatxMount) facts.mount = info.mount;
    return {};
  }
  if (errno != ENOSYS && errno != EPERM) return {errno, "statx"};
  struct stat info;
  if (RetryOnEintr([&] { return fstatat(dir, path, &info, 0); }) < 0) return {errno, "fstatat"};
  facts = {FileId{ToDevice(major(info.st_dev), minor(info.st_dev)), info.st_ino}, {}, info.st_mode};
  facts.is_deleted = info.st_nlink == 0;
  return {};
}

Error ClimbToSurvivor(int dir, std::string link, std::string& path, FileFacts& facts) {
  if (!S_ISDIR(facts.mode) || WithoutDeleted(path) == path) return {};
  while (facts.is_deleted && path.size() > 1) {
    path.resize(std::max<size_t>(path.rfind('/'), 1));
    if (Error error = ReadFileFacts(dir, link.append("/..").c_str(), facts)) return error;
  }
  return {};
}

Error FileTarget::Open(const Procfs& proc, const FileQuery& query) {
  FileFacts named;
  const Error unreached = ReadFileFacts(AT_FDCWD, query.path.c_str(), named);
  if (unreached && (!query.only_as_cwd || IsShortage(unreached))) return AsPathError(unreached);
  const ResolvedPath resolved = ResolvePath(query.path);
  if (Error error = ReadFileFacts(AT_FDCWD, resolved.reached.c_str(), facts_)) {
    return AsPathError(error);
  }
  path_ = resolved.Whole();
  exists_ = !unreached;
  is_folder_ = query.only_as_cwd || S_ISDIR(named.mode);
  // realpath() follows the text of a link, but a link such as /proc/PID/root can lead somewhere
  // that its text does not.
  if (!unreached && is_folder_ && !(named.id == facts_.id)) {
    return {EXDEV, "realpath", "the folder has no path in this mount namespace"};
  }
  if (!is_folder_) facts_ = named;

  std::string text;
  if (Error error = ReadFile(proc.fd(), "self/mountinfo", text)) return error;
  if (!ParseMounts(text, own_table_.mounts)) {
    return {EPROTO, "read", "the list of mounts in /proc has an unknown form"};
  }
  // If the end of the path could not be resolved, another mount may lie in that part. Then `facts_`
  // may be of the wrong mount, and only the path is used.
  const FileFacts known = resolved.rest.empty() ? facts_ : FileFacts{};
  const Mount* mount = FindMount(own_table_, known);
  if (!mount) mount = GuessMount(own_table_, path_, known);
  if (!mount || !PathBelow(mount->point, path_)) {
    // After a chroot, mountinfo omits the mount that our root is on. We make one up, whose place in
    // its file system is unknown.
    mount = &own_table_.mounts.emplace_back(Mount{kUnlisted, id().device, "unknown", "/"});
  }
  mount_ = *mount;
  inner_path_ = JoinPath(mount_.root, *PathBelow(mount_.point, path_));
  for (const Mount& other : own_table_.mounts) {
    if (other.point != path_ && PathBelow(path_, other.point)) mounts_below_.push_back(other);
  }
  AddViews(own_table_);
  return {};
}

Error FileTarget::ReadTable(const Procfs& proc, const std::string& task, std::string_view root,
                            MountTable& table) const {
  std::string text;
  if (Error error = ReadFile(proc.fd(), (task + "mountinfo").c_str(), text)) return error;
  if (!ParseMounts(text, table.mounts)) return {EPROTO, "read"};
  // mountinfo gives mount points from the process's own root, whereas the links to its files give
  // paths from the root of its namespace. Convert the former.
  for (Mount& mount : table.mounts) {
    mount.point = JoinPath(root, PathBelow("/", mount.point).value_or(""));
  }
  AddViews(table);
  return {};
}

void FileTarget::AddViews(MountTable& table) const {
  for (size_t index = 0; index < table.mounts.size(); index++) {
    const Mount& mount = table.mounts[index];
    const auto is_same = [&](const Mount& it) {
      return it.device == mount.device && it.root == mount.root && it.point == mount.point;
    };
    // A file system that is mounted under the folder counts only when it is reached through that
    // mount point. Otherwise a folder with /dev bound into it would be in use by every process that
    // has /dev/null open.
    if (std::any_of(mounts_below_.begin(), mounts_below_.end(), is_same)) {
      table.views.push_back({index, mount.point, mount.point});
    } else if (mount.device != mount_.device) {
      continue;
    } else if (const auto to_target = PathBelow(mount.root, inner_path_)) {
      table.views.push_back({index, JoinPath(mount.point, *to_target), path_});
    } else if (const auto to_root = PathBelow(inner_path_, mount.root)) {
      table.views.push_back({index, mount.point, JoinPath(path_, *to_root)});
    }
  }
}

bool FileTarget::MayInclude(const MountTable& table, std::string_view path) const {
  const auto shows = [path](const View& view) {
    return PathBelow(view.path, path) || view.path == WithoutDeleted(path);
  };
  // A process keeps the files that it opened before it left our namespace.
  return std::any_of(table.views.begin(), table.views.end(), shows) ||
         (&table != &own_table_ && MayInclude(own_table_, path));
}

bool FileTarget::Includes(const MountTable& table, std::string_view path,
                          const FileFacts& facts) const {
  const Mount* mount = FindMount(table, facts);
  if (!mount) mount = FindMount(own_table_, facts);
  const bool is_guess = !mount;
  if (!mount) mount = GuessMount(table, path, facts);
  if (!mount) mount = GuessMount(own_table_, path, facts);

  const std::string_view name = WithoutDeleted(path);
  for (const MountTable* it : {&table, &own_table_}) {
    for (const View& view : it->views) {
      if (&it->mounts[view.mount] != mount) continue;
      // The path is "<folder> (deleted)". That is either the folder itself after its deletion, or a
      // sibling that really has this name.
      if (name != path && name == view.path) {
        return S_ISDIR(facts.mode) && !MayBeAt(view.own_path + std::string(kDeleted), facts);
      }
      const auto below = PathBelow(view.path, path);
      if (!below) continue;
      // The path alone leaves a doubt if the mount was guessed, or if the folder's own name ends in
      // " (deleted)". Then check that the file is really there. Mounts of other file systems under
      // the folder are not checked, as they may have stalled.
      const bool is_in_doubt = name == path ? is_guess && !mount->is_composite : below->empty();
      return !is_in_doubt || mount->device != mount_.device ||
             MayBeAt(JoinPath(view.own_path, *below), facts);
    }
  }
  return false;
}

}  // namespace proctable
