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

// Cuts off the variables that a new title makes look like arguments. A title is written over the
// arguments and the NULs between them, but argc stays as it was. So if
// "node\0a\0b\0HOME=/\0TOKEN=x\0" gets the title "a-server", counting three strings takes in both
// variables. That differs from a real "make\0CC=cc\0V=1\0" only in that the first string does not
// name the program.
std::string_view WithoutVariables(std::string_view argv, std::string_view path) {
  const std::string_view first = argv.substr(0, argv.find('\0'));
  const size_t title_end = SkipNuls(argv, first.size());
  const bool ran_on = !NamesProgram(first, path) && AreAssignments(argv.substr(title_end));
  return ran_on ? argv.substr(0, title_end) : argv;
}

// Whether a title has been written over the environment too, as many daemons do. They pad it with
// NULs, but on macOS a run of NULs proves nothing: it also follows a short title, and the loader
// zeroes its secrets once it has read them. So the sign is a title with no variable after it.
bool IsOverwritten(std::string_view argv, std::string_view environment, std::string_view path) {
  // The strings for the loader that can come first after the environment. The list ends at one that
  // is never zeroed.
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

  // For Apple's own programs the kernel withholds the environment, by ending the reply after argc
  // strings. It skips every NUL before the first one, so with an empty first argument a variable or
  // two slip through. The environment counts only if the reply goes on past that cut.
  const size_t cut = SkipStrings(strings, SkipNuls(strings, path_end), argc);
  const size_t end = strings.rfind('\0') + 1;
  const size_t argv_end = begin + args.argv.size();
  if (end > cut) args.environment = strings.substr(argv_end, end - argv_end);
  if (IsOverwritten(args.argv, args.environment, path)) args.environment = {};
  return args;
}

}  // namespace proctable
