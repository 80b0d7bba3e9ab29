// Who uses a file or folder: the part of each back end that backend.h leaves to this file.
#ifndef PROCTABLE_FILES_H_
#define PROCTABLE_FILES_H_

#include <algorithm>
#include <iterator>
#include <optional>
#include <string>
#include <vector>

#include "backend.h"

namespace proctable {

// A file is itself under any name. A folder takes in what was opened by a name under it, and not
// by a hard link elsewhere: package managers link one file into many projects.
struct FileQuery {
  std::string path;          // absolute
  bool only_as_cwd = false;  // the folder need not exist then, for it may have been deleted
  std::optional<std::vector<Pid>> among = {};  // ascending; nobody else is searched
  bool in_background = false;
};

struct FileUsers {
  std::vector<Holder> users;  // each once, in any order
  std::vector<Pid> withheld;  // would not show all their files, and so may use this one
  bool hidden = false;        // users may have been left out without a trace
};

Error ReadFileUsers(const FileQuery& query, FileUsers& found);

// For the back ends.

inline Error Unreachable(Error error) {
  error.detail = error.code == ENOENT ? "the path in `file` does not exist"
                                      : "the path to search for cannot be reached";
  return error;
}

// Why the search of one process may have missed a use. A file that cannot be examined does not end
// that search, because another file may still prove the process a user.
struct Doubt {
  Error error;

  // Keeps the latest error, but never replaces a shortage, which must fail the whole search.
  void Note(Error latest) {
    if (latest && !IsShortage(error)) error = latest;
  }
};

// Searches every process that the query allows. `list(pids)` gives them all, ascending.
// `search(pids, missed_any)` sets `missed_any` if one of those may have exited unsearched.
//
// A user may fork after the list was made and exit before its turn, as a daemon does. So those born
// meanwhile are searched next, for as long as one of them may have done the same.
template <typename List, typename Search>
Error SearchWithNewborns(const FileQuery& query, FileUsers& found, List list, Search search) {
  constexpr int kMaxRounds = 32;
  bool missed_any = false;
  if (query.among) return search(*query.among, missed_any);
  std::vector<Pid> searched;
  for (int round = 0; round < kMaxRounds; round++) {
    std::vector<Pid> listed;
    std::vector<Pid> born;
    if (Error error = list(listed)) return error;
    std::set_difference(listed.begin(), listed.end(), searched.begin(), searched.end(),
                        std::back_inserter(born));
    if (born.empty()) return {};
    searched = std::move(listed);
    missed_any = round == 0;
    if (Error error = search(born, missed_any); error || !missed_any) return error;
  }
  found.hidden = true;
  return {};
}

}  // namespace proctable

#endif  // PROCTABLE_FILES_H_
