// Absolute paths, as text.
#ifndef PROCTABLE_POSIX_PATHS_H_
#define PROCTABLE_POSIX_PATHS_H_

#include <climits>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

namespace proctable {

// What leads from `folder` to `path`, such as "/src/a.c". Empty for the folder itself.
inline std::optional<std::string_view> PathBelow(std::string_view folder, std::string_view path) {
  if (folder == path) return "";
  if (folder == "/") folder = "";
  const bool is_below = path.size() > folder.size() && path[folder.size()] == '/' &&
                        path.substr(0, folder.size()) == folder;
  return is_below ? std::optional(path.substr(folder.size())) : std::nullopt;
}

// The reverse of PathBelow().
inline std::string JoinPath(std::string_view folder, std::string_view below) {
  return std::string(folder == "/" && !below.empty() ? "" : folder).append(below);
}

inline std::string_view LastName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// A path, split where realpath() stops working: its end may have been deleted, or be closed to us.
struct ResolvedPath {
  std::string reached;  // without links
  std::string rest;     // as from PathBelow()

  std::string Whole() const { return JoinPath(reached, rest); }
};

inline ResolvedPath ResolvePath(const std::string& path) {
  char resolved[PATH_MAX];
  for (size_t end = path.size(); end != 0 && end != path.npos; end = path.rfind('/', end - 1)) {
    if (realpath(path.substr(0, end).c_str(), resolved)) return {resolved, path.substr(end)};
  }
  return {"/", path};
}

}  // namespace proctable

#endif  // PROCTABLE_POSIX_PATHS_H_
