#include "darwin/parse.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <iterator>

namespace proctable {
namespace {

constexpr size_t kNone = std::string_view::npos;

// Where `count` strings from `at` end, or as many of them as are whole.
size_t SkipStrings(std::string_view strings, size_t at, int32_t count) {
  for (; count > 0; --count) {
    const size_t nul = strings.find('\0', at);
    if (nul == kNone) break;
    at = nul + 1;
  }
  return at;
}

size_t SkipNuls(std::string_view strings, size_t at) {
  return std::min(strings.find_first_not_of('\0', at), strings.size());
}

// Whether `first` is how a program is usually called: by its path, or by the end of it. A login
// shell has a dash in front.
bool NamesProgram(std::string_view first, std::string_view path) {
  if (!first.empty() && first.front() == '-') first.remove_prefix(1);
  if (first.empty() || first.size() > path.size()) return false;
  const size_t start = path.size() - first.size();
  return path.substr(start) == first && (start == 0 || path[start - 1] == '/');
}

bool AreAssignments(std::string_view strings) {
  for (size_t at = SkipNuls(strings, 0); at < strings.size();) {
    const size_t end = SkipStrings(strings, at, 1);
    if (strings.substr(at, end - at).find('=') == kNone) return false;
    at = SkipNuls(strings, end);
  }
  return true;
}

// A title is written over the arguments and their NULs, and argc stays as it was. So the count runs
// on: "node\0a\0b\0HOME=/\0TOKEN=x\0" under the title "a-server" gives three strings, of which two
// are variables. Only its first string tells that from "make\0CC=cc\0V=1\0".
std::string_view WithoutVariables(std::string_view argv, std::string_view path) {
  const std::string_view first = argv.substr(0, argv.find('\0'));
  const size_t title_end = SkipNuls(argv, first.size());
  const bool ran_on = !NamesProgram(first, path) && AreAssignments(argv.substr(title_end));
  return ran_on ? argv.substr(0, title_end) : argv;
}

// Many daemons take the room of the variables for their title too, and pad it with NULs. Unlike on
// Linux the NULs prove nothing, as they also fill the rest of the arguments' room and replace the
// secrets that the loader has read. The sign is a title with no variable after it.
bool IsOverwritten(std::string_view argv, std::string_view environment, std::string_view path) {
  // The kernel's first strings for the loader, up to one that nobody zeroes.
  constexpr std::string_view kForLoader[] = {
      "pfz=",       "MallocNanoZone=1", "stack_guard=",    "malloc_entropy=",
      "ptr_munge=", "main_stack=",      "executable_file="};
  if (NamesProgram(argv.substr(0, argv.find('\0')), path)) return false;
  std::string_view first = environment.substr(SkipNuls(environment, 0));
  first = first.substr(0, first.find('\0'));
  const auto begins_first = [&](std::string_view key) {
    return first.substr(0, key.size()) == key;
  };
  return first.find('=') == kNone ||
         std::any_of(std::begin(kForLoader), std::end(kForLoader), begins_first);
}

}  // namespace

// The layout: argc, the executable's path, NULs up to a multiple of the pointer size, the
// arguments, and then the environment, which nothing but the count sets apart.
ProcArgs ParseProcArgs(std::string_view reply) {
  constexpr size_t kPointerSize = 8;

  int32_t argc;
  if (reply.size() < sizeof argc) return {};
  std::memcpy(&argc, reply.data(), sizeof argc);
  const std::string_view strings = reply.substr(sizeof argc);

  const size_t path_end = strings.find('\0');
  if (path_end == kNone) return {};
  // Skipping every NUL would swallow an empty first argument.
  const size_t padded = (path_end / kPointerSize + 1) * kPointerSize;
  const size_t begin = std::min(padded, SkipNuls(strings, path_end));

  ProcArgs args;
  const std::string_view path = strings.substr(0, path_end);
  args.argv =
      WithoutVariables(strings.substr(begin, SkipStrings(strings, begin, argc) - begin), path);

  // To withhold the environment of one of Apple's programs, the kernel ends the reply where it
  // takes the arguments to end. It does skip every NUL, so a variable or two may still come before
  // that.
  const size_t cut = SkipStrings(strings, SkipNuls(strings, path_end), argc);
  const size_t end = strings.rfind('\0') + 1;
  const size_t argv_end = begin + args.argv.size();
  if (end > cut) args.environment = strings.substr(argv_end, end - argv_end);
  if (IsOverwritten(args.argv, args.environment, path)) args.environment = {};
  return args;
}

}  // namespace proctable
