// The file or folder that a search is for, and whether something that a process holds is part of
// it.
//
// A file is matched by its device and inode. A folder is harder: the only thing that ties an open
// file to a folder is the path in /proc, and that path is valid only in the mount namespace of the
// process that holds it. So we find the folder's file system and its path within that. From those
// we work out a View for each mount, in any namespace, through which the folder can be seen.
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

// `path` and `facts` describe what `link` leads to. If that is a deleted folder, they are replaced
// with those of its nearest ancestor that still exists, because a new folder may have taken the
// deleted one's path.
Error ClimbToSurvivor(int dir, std::string link, std::string& path, FileFacts& facts);

// Where one mount shows the target, or a part of it.
struct View {
  size_t mount;          // an index into MountTable::mounts
  std::string path;      // in that mount's namespace
  std::string own_path;  // the same place in our own namespace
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

  // Whether `path`, as seen by a process with these mounts, could be in the target. This makes no
  // system call and rules out nearly every file, so call it before Includes().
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
  std::vector<Mount> mounts_below_;  // our own mounts under the folder
  MountTable own_table_;
};

}  // namespace proctable

#endif  // PROCTABLE_LINUX_FILE_TARGET_H_
