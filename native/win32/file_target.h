// The file or folder that a search is for, and whether something that a process holds is part of
// it.
#ifndef PROCTABLE_WIN32_FILE_TARGET_H_
#define PROCTABLE_WIN32_FILE_TARGET_H_

#include <map>
#include <mutex>
#include <string>

#include "files.h"
#include "win32/win32.h"

namespace proctable {

// Several threads may use one. Any of its calls may wait for good, on a busy file or a dead server.
class FileTarget {
 public:
  // `handle` is left empty for a `cwd` that is missing, or closed to us.
  Error Open(const FileQuery& query, Handle& handle);

  bool is_folder() const { return is_folder_; }

  // `handle` is of a file on a disk. An open folder never counts, because every file watcher has
  // one.
  Error IncludesOpen(HANDLE handle, bool& includes) const;

  // `name` is as GetMappedFileName() gives it.
  bool IncludesMapped(const std::wstring& name);

  // `folder` is the working folder as the process spelt it.
  bool IncludesCwd(const std::wstring& folder) const;

 private:
  Error Includes(HANDLE handle, bool& includes) const;
  bool IncludesPath(const std::wstring& path, bool if_unopened) const;

  std::wstring spelt_;
  std::wstring name_;  // with its volume's device, and without links or short names
  BY_HANDLE_FILE_INFORMATION info_{};
  bool is_folder_ = false;

  std::mutex mutex_;
  std::map<std::wstring, bool> mapped_;  // most processes map the same libraries
};

}  // namespace proctable

#endif  // PROCTABLE_WIN32_FILE_TARGET_H_
