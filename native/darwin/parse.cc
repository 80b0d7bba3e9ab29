#include "darwin/parse.h"

#include <cstdint>
#include <cstring>

namespace proctable {

// The layout: argc, the executable's path, NULs up to a multiple of the pointer size, the
// arguments, and then the environment, which nothing but the count sets apart.
std::string_view ParseProcArgs(std::string_view reply) {
  constexpr size_t kPointerSize = 8;
  constexpr size_t kNone = std::string_view::npos;

  int32_t argc;
  if (reply.size() < sizeof argc) return {};
  std::memcpy(&argc, reply.data(), sizeof argc);
  const std::string_view strings = reply.substr(sizeof argc);

  size_t begin = strings.find('\0');
  if (begin == kNone) return {};
  // Skipping every NUL would swallow an empty first argument.
  do {
    ++begin;
  } while (begin % kPointerSize != 0 && begin < strings.size() && strings[begin] == '\0');

  // A process that has written a title over its arguments may have fewer than it began with.
  size_t end = begin;
  for (; argc > 0; --argc) {
    const size_t nul = strings.find('\0', end);
    if (nul == kNone) break;
    end = nul + 1;
  }
  return strings.substr(begin, end - begin);
}

}  // namespace proctable
