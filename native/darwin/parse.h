// Parsing, apart from any system call, so that it can be fuzzed anywhere.
#ifndef PROCTABLE_DARWIN_PARSE_H_
#define PROCTABLE_DARWIN_PARSE_H_

#include <string_view>

namespace proctable {

// Parts of a KERN_PROCARGS2 reply. Each is a run of strings that end in a NUL, or empty if
// withheld.
struct ProcArgs {
  std::string_view argv;
  // The NAME=value strings that the kernel leaves for the loader follow, with nothing to mark them.
  std::string_view environment;
};

// The reply is a copy of the process's own stack, so it may hold anything.
ProcArgs ParseProcArgs(std::string_view reply);

}  // namespace proctable

#endif  // PROCTABLE_DARWIN_PARSE_H_
