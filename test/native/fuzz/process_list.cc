// libFuzzer target for native/win32/parse.cc: the process list, and the texts in a process.
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "require.h"
#include "win32/parse.h"

namespace {

// Quotes an argument as a careful caller of CreateProcess does.
std::string Quote(std::string_view argument) {
  std::string quoted = "\"";
  size_t backslashes = 0;
  for (char c : argument) {
    if (c == '"') quoted.append(backslashes + 1, '\\');
    quoted += c;
    backslashes = c == '\\' ? backslashes + 1 : 0;
  }
  return quoted.append(backslashes, '\\') + '"';
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace proctable;
  const std::string_view input(reinterpret_cast<const char*>(data), size);

  // With a small address the fuzzer soon finds names on both sides of either end.
  std::vector<Row> rows;
  ParseProcessList(input, 0x100, rows);
  Require(rows.size() <= size / sizeof(NtProcess));
  for (const Row& row : rows) {
    Require(row.pid > 0 && row.ppid >= 0 && row.threads >= 0);
    Require(row.name.find('\0') == std::string::npos);
  }

  if (const auto variables = ParseEnvironment(input)) {
    Require(variables->empty() || (variables->front() != '\0' && variables->back() == '\0'));
    Require(variables->find(std::string(2, '\0')) == std::string::npos);
  }

  const std::string text = Utf16ToUtf8(data, size);
  const std::string argv = SplitCommandLine(text);
  Require(text.empty() ? argv.empty() : argv.back() == '\0');
  Require(SplitCommandLine("x " + Quote(text)) == std::string("x") + '\0' + text + '\0');
  return 0;
}
