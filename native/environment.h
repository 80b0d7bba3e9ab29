// An environment is full of secrets, so a row keeps only the variables that the caller named.
#ifndef PROCTABLE_ENVIRONMENT_H_
#define PROCTABLE_ENVIRONMENT_H_

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace proctable {

// Makes Row::env from `block`, in which every NAME=VALUE is followed by a NUL. For each of `names`
// the result has "=VALUE" if it is set, then a NUL. One more NUL ends it, so it is never empty.
//
// The first entry of a name wins, as in getenv(). An entry without its NUL is ignored: a read that
// was cut short must not turn RUN_ID=1234 into RUN_ID=12.
template <typename IsSameName = std::equal_to<std::string_view>>
std::string SelectVariables(std::string_view block, const std::vector<std::string>& names,
                            IsSameName is_same_name = {}) {
  std::string selected;
  for (const std::string_view name : names) {
    for (size_t at = 0, end; (end = block.find('\0', at)) != block.npos; at = end + 1) {
      const std::string_view entry = block.substr(at, end - at);
      const size_t equals = entry.find('=');
      if (equals == entry.npos || !is_same_name(entry.substr(0, equals), name)) continue;
      selected += entry.substr(equals);
      break;
    }
    selected += '\0';
  }
  return selected + '\0';
}

}  // namespace proctable

#endif  // PROCTABLE_ENVIRONMENT_H_
