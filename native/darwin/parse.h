// Parsing, apart from any system call, so that it can be fuzzed anywhere.
#ifndef PROCTABLE_DARWIN_PARSE_H_
#define PROCTABLE_DARWIN_PARSE_H_

#include <string_view>

namespace proctable {

// The arguments within a KERN_PROCARGS2 reply, each followed by a NUL; empty if it has none.
// The reply is a copy of the process's own stack, so it may hold anything.
std::string_view ParseProcArgs(std::string_view reply);

}  // namespace proctable

#endif  // PROCTABLE_DARWIN_PARSE_H_
