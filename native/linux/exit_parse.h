#ifndef PROCTABLE_LINUX_EXIT_PARSE_H_
#define PROCTABLE_LINUX_EXIT_PARSE_H_

#include <optional>
#include <string_view>

namespace proctable {

// Field 52 of /proc/PID/stat: a zombie's wait status. Empty if the text is malformed, or is from a
// kernel that lacks the field.
std::optional<int> ParseWaitStatus(std::string_view stat);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_EXIT_PARSE_H_
