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

// A file matches under any of its names. A folder matches the files that were opened by a path
// under it. A hard link to one of those from elsewhere does not match, because package managers
// link one file into many projects.
struct FileQuery {
  std::string path;          // absolute
  bool only_as_cwd = false;  // match only working folders, even one that has been deleted
  std::optional<std::vector<Pid>> among = {};  // ascending; nobody else is searched
  bool in_background = false;
};

struct FileUsers {
  std::vector<Holder> users;  // each once, in any order
  std::vector<Pid> withheld;  // those whose files we could not all see, and who may be users
  bool hidden = false;        // users may have been left out without a trace
};

Error ReadFileUsers(const FileQuery& query, FileUsers& found);

// The rest is for the back ends.

// Explains a failure to reach the query's own path.
inline Error AsPathError(Error error) {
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
// A daemon can slip past one round: we list the processes, it forks, and it exits before we search
// it, leaving the file with a child that is not on our list. So the next round searches the
// processes born meanwhile, and rounds go on until none has exited unsearched.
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
