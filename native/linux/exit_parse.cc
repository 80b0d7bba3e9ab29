#include "linux/exit_parse.h"

#include <charconv>

namespace proctable {

std::optional<int> ParseWaitStatus(std::string_view stat) {
  // The name is field 2, and may hold brackets and spaces. No later field has a bracket.
  size_t at = stat.rfind(')');
  for (int field = 2; field < 52 && at != stat.npos; field++) at = stat.find(' ', at + 1);
  if (at == stat.npos) return std::nullopt;
  int status = 0;
  const char* const end = stat.data() + stat.size();
  const auto [next, error] = std::from_chars(stat.data() + at + 1, end, status);
  const bool is_whole = error == std::errc() && next != end && (*next == '\n' || *next == ' ');
  if (!is_whole || status < 0 || status > 0xffff) return std::nullopt;
  return status;
}

}  // namespace proctable
