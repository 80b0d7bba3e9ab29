#include "win32/file_target.h"

namespace proctable {
namespace {

// Whether `path` is `folder` or under it, ignoring case.
bool IsWithin(std::wstring_view folder, std::wstring_view path) {
  if (!folder.empty() && folder.back() == L'\\') folder.remove_suffix(1);
  const int length = static_cast<int>(folder.size());
  return length > 0 && path.size() >= folder.size() &&
         (path.size() == folder.size() || path[folder.size()] == L'\\') &&
         CompareStringOrdinal(folder.data(), length, path.data(), length, TRUE) == CSTR_EQUAL;
}

Error ReadName(HANDLE file, std::wstring& name) {
  for (DWORD capacity = 512;;) {
    name.resize(capacity);
    const DWORD length = GetFinalPathNameByHandleW(file, name.data(), capacity, VOLUME_NAME_NT);
    if (length == 0) return LastError("GetFinalPathNameByHandleW");
    name.resize(length);
    if (length < capacity) return {};
    capacity = length + 1;
  }
}

// The form in which a path may be longer than MAX_PATH, or be the kernel's own.
std::wstring Extended(const std::wstring& path) {
  for (const wchar_t* prefix : {LR"(\\?)", LR"(\\.)", LR"(\??)"}) {
    if (IsWithin(prefix, path)) return path;
  }
  if (IsWithin(LR"(\Device)", path)) return LR"(\\?\GLOBALROOT)" + path;
  return IsWithin(LR"(\\)", path) ? LR"(\\?\UNC)" + path.substr(1) : LR"(\\?\)" + path;
}

// Opens a file without access to its contents, which cannot cause a sharing violation for anyone.
Handle OpenToDescribe(const std::wstring& path) {
  constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
  const HANDLE file = CreateFileW(Extended(path).c_str(), FILE_READ_ATTRIBUTES, kShareAll, nullptr,
                                  OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  return Handle(file == INVALID_HANDLE_VALUE ? nullptr : file);
}

}  // namespace

Error FileTarget::Open(const FileQuery& query, Handle& handle) {
  spelt_ = Widen(query.path);
  is_folder_ = query.only_as_cwd;
  // To open a pipe is to connect to its server.
  if (IsWithin(LR"(\\.\pipe)", spelt_) || IsWithin(LR"(\\?\pipe)", spelt_)) {
    return {ENOTSUP, "CreateFileW", "the users of a named pipe cannot be found"};
  }
  handle = OpenToDescribe(spelt_);
  if (!handle) {
    const DWORD code = GetLastError();
    const bool is_missing =
        code == ERROR_FILE_NOT_FOUND || code == ERROR_PATH_NOT_FOUND || code == ERROR_INVALID_NAME;
    const Error error = is_missing ? Error{ENOENT, "CreateFileW"} : LastError("CreateFileW");
    return query.only_as_cwd && !IsShortage(error) ? Error{} : AsPathError(error);
  }
  if (!GetFileInformationByHandle(handle.get(), &info_)) {
    return AsPathError(LastError("GetFileInformationByHandle"));
  }
  if (info_.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) is_folder_ = true;
  // Some drivers of RAM disks give no names.
  const Error error = ReadName(handle.get(), name_);
  if (error) name_.clear();
  return error && !query.only_as_cwd ? AsPathError(error) : Error{};
}

Error FileTarget::Includes(HANDLE handle, bool& includes) const {
  // On ReFS and some shares, different files can have the same index. So the index is trusted only
  // for a target that has several hard links, and otherwise names are compared.
  BY_HANDLE_FILE_INFORMATION info;
  includes = !is_folder_ && info_.nNumberOfLinks > 1 && GetFileInformationByHandle(handle, &info) &&
             info.dwVolumeSerialNumber == info_.dwVolumeSerialNumber &&
             info.nFileIndexHigh == info_.nFileIndexHigh &&
             info.nFileIndexLow == info_.nFileIndexLow;
  if (includes) return {};
  std::wstring name;
  if (Error error = ReadName(handle, name)) return error;
  includes = IsWithin(name_, name);
  return {};
}

Error FileTarget::IncludesOpen(HANDLE handle, bool& includes) const {
  FILE_STANDARD_INFO info;
  const bool is_folder =
      GetFileInformationByHandleEx(handle, FileStandardInfo, &info, sizeof info) && info.Directory;
  return is_folder ? Error{} : Includes(handle, includes);
}

// A path may have links and short names in it, so it is opened and its real name compared. If it
// will not open, the answer is `if_unopened`, which the caller gets from the path's text.
bool FileTarget::IncludesPath(const std::wstring& path, bool if_unopened) const {
  const Handle file = name_.empty() ? nullptr : OpenToDescribe(path);
  bool includes = false;
  return file && !Includes(file.get(), includes) ? includes : if_unopened;
}

bool FileTarget::IncludesMapped(const std::wstring& name) {
  std::unique_lock<std::mutex> lock(mutex_);
  if (const auto known = mapped_.find(name); known != mapped_.end()) return known->second;
  lock.unlock();
  const bool includes = IncludesPath(name, IsWithin(name_, name));
  lock.lock();
  return mapped_[name] = includes;
}

bool FileTarget::IncludesCwd(const std::wstring& folder) const {
  return IncludesPath(folder, IsWithin(spelt_, folder));
}

}  // namespace proctable
