// libFuzzer target for picking variables out of an environment, which its process may have
// overwritten with anything.
#include "environment.h"

#include <map>
#include <sstream>

#include "require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view block(reinterpret_cast<const char*>(data), size);
  const std::vector<std::string> names = {"A", "RUN_ID", "RUN"};

  std::map<std::string, std::string> variables;
  std::istringstream stream{std::string(block)};
  for (std::string entry; std::getline(stream, entry, '\0') && !stream.eof();) {
    const size_t equals = entry.find('=');
    if (equals != entry.npos) variables.emplace(entry.substr(0, equals), entry.substr(equals));
  }
  std::string expected;
  for (const std::string& name : names) expected += variables[name] + '\0';
  Require(proctable::SelectVariables(block, names) == expected + '\0');
  return 0;
}
