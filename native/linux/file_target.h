// The file or folder that a search is for, and whether something that a process holds is part of
// it.
//
// A file is known by its device and inode. But nothing leads from a file to its folder except the
// path that /proc gives, which holds only among the mounts of the process that opened it. So a
// folder is known by its file system and its path within that, and from those follows the path at
// which each mount of each namespace shows it, if it does.
#ifndef PROCTABLE_LINUX_FILE_TARGET_H_
#define PROCTABLE_LINUX_FILE_TARGET_H_

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files.h"
#include "linux/file_parse.h"
#include "linux/procfs.h"

namespace proctable {

// As much as the kernel tells of a file. `maps` gives only the id.
struct FileFacts {
  std::optional<FileId> id;
  std::optional<uint64_t> mount;  // from Linux 5.8
  mode_t mode = 0;
  bool is_deleted = false;
};

// Follows links. It takes what the kernel has cached, so as not to wait for a stalled server.
Error ReadFileFacts(int dir, const char* path, FileFacts& facts);

// If `link` leads to a deleted folder, whose `path` and `facts` these are, replaces them with those
// of its nearest parent that is left. Its own path may by now be that of a new folder.
Error ClimbToSurvivor(int dir, std::string link, std::string& path, FileFacts& facts);

// Where one mount shows the target, or a part of it.
struct View {
  size_t mount;          // an index into MountTable::mounts
  std::string path;      // in that mount's namespace
  std::string own_path;  // of the same place, for the caller
};

struct MountTable {
  std::vector<Mount> mounts;
  std::vector<View> views;
};

class FileTarget {
 public:
  Error Open(const Procfs& proc, const FileQuery& query);

  bool exists() const { return exists_; }
  bool is_folder() const { return is_folder_; }
  bool is_socket() const { return !is_folder_ && S_ISSOCK(facts_.mode); }
  const std::string& path() const { return path_; }
  const FileId& id() const { return *facts_.id; }
  const Mount& mount() const { return mount_; }
  const MountTable& own_table() const { return own_table_; }

  // Reads the mounts of `task`, such as "123/", which is in another namespace and has this `root`.
  Error ReadTable(const Procfs& proc, const std::string& task, std::string_view root,
                  MountTable& table) const;

  // Whether a process with these mounts could give this path for a part of the target. It costs no
  // system call, and rules out nearly everything.
  bool MayInclude(const MountTable& table, std::string_view path) const;

  bool Includes(const MountTable& table, std::string_view path, const FileFacts& facts) const;

 private:
  void AddViews(MountTable& table) const;

  std::string path_;  // without links
  FileFacts facts_;   // of the nearest folder that is left, if the target has been deleted
  bool exists_ = false;
  bool is_folder_ = false;
  Mount mount_;
  std::string inner_path_;           // within the file system
  std::vector<Mount> mounts_below_;  // the caller's, at points under the folder
  MountTable own_table_;
};

}  // namespace proctable

#endif  // PROCTABLE_LINUX_FILE_TARGET_H_
