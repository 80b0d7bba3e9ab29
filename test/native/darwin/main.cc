// Runs each test in a process of its own, and so on a fresh kernel.
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static auto& Tests() {
  static std::map<std::string, void (*)()> tests;
  return tests;
}

bool Register(const char* name, void (*test)()) { return Tests().emplace(name, test).second; }

int main() {
  constexpr int kTimeoutSeconds = 30;
  size_t passed = 0;
  for (const auto& [name, test] : Tests()) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(kTimeoutSeconds);
      test();
      return 0;
    }
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    if (status == 0) ++passed;
    if (status != 0) std::fprintf(stderr, "FAILED: %s\n", name.c_str());
  }
  std::printf("%zu of %zu tests passed\n", passed, Tests().size());
  return passed > 0 && passed == Tests().size() ? 0 : 1;
}
