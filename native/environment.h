// An environment is full of secrets, so a row keeps only the variables that the caller named.
#ifndef PROCTABLE_ENVIRONMENT_H_
#define PROCTABLE_ENVIRONMENT_H_

#include <algorithm>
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

// SelectVariables() for a block that the process may have overwritten. Many daemons write their
// title over their environment, and pad it with NULs or spaces. Such debris shows as entries
// without a "=". An entry next to debris is dropped too, since it may be only part of a variable:
// the end of MY_RUN=1 reads RUN=1.
//
// If there is debris and one of `names` is missing, that variable may have been overwritten. Then
// the result is empty, which means withheld.
inline std::string SelectSurvivingVariables(std::string_view block,
                                            const std::vector<std::string>& names) {
  std::vector<std::string_view> entries;
  for (size_t at = 0, end; at < block.size(); at = end + 1) {
    end = std::min(block.find('\0', at), block.size());
    entries.push_back(end < block.size() ? block.substr(at, end - at) : "");
  }
  const auto is_debris = [&](size_t i) {
    return i < entries.size() && entries[i].find('=') == block.npos;
  };
  std::string survivors;
  for (size_t i = 0; i < entries.size(); i++) {
    if ((i > 0 && is_debris(i - 1)) || is_debris(i) || is_debris(i + 1)) continue;
    survivors.append(entries[i]).push_back('\0');
  }
  const auto is_missing = [&](const std::string& name) {
    return SelectVariables(survivors, {name}).front() == '\0';
  };
  const bool is_intact = survivors.size() == block.size();
  if (!is_intact && std::any_of(names.begin(), names.end(), is_missing)) return {};
  return SelectVariables(survivors, names);
}

}  // namespace proctable

#endif  // PROCTABLE_ENVIRONMENT_H_
