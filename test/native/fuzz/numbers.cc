// libFuzzer target for the small parsers of procfs: numbers, loadavg, and the lines of status.
#include <cerrno>
#include <string>

#include "linux/parse.h"
#include "require.h"

namespace {

// The same by way of the C library.
std::optional<uint64_t> ExpectedNumber(std::string text) {
  if (!text.empty() && text.back() == '\n') text.pop_back();
  if (text.empty() || text.find_first_not_of("0123456789") != text.npos) return std::nullopt;
  errno = 0;
  const uint64_t value = std::strtoull(text.c_str(), nullptr, 10);
  if (errno == ERANGE) return std::nullopt;
  return value;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace proctable;
  const std::string_view input(reinterpret_cast<const char*>(data), size);

  const auto number = ExpectedNumber(std::string(input));
  Require(ParseNumber(input) == number);
  Require(ParsePid(input) == (number && *number <= INT32_MAX ? static_cast<Pid>(*number) : 0));

  LoadAverage load;
  if (ParseLoadAverage(input, load)) Require(load.last_pid > 0);

  const auto line = FindLine(input, "NSpid:\t");
  Require(line.has_value() == (input.find("\nNSpid:\t") != input.npos));
  if (line) Require(IsWithin(*line, input) && line->find('\n') == line->npos);
  return 0;
}
