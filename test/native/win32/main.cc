// The Windows back end's own tests, which `npm run test:windows` builds and runs. Prints TAP.
#include <cstdio>

#include "check.h"
#include "child.h"
#include "hooks.h"

int main(int argc, char**) {
  if (argc > 1) return Child::Main();

  size_t failed = 0;
  for (const Test& test : Tests()) {
    try {
      test.run();
      std::printf("ok - %s\n", test.name);
    } catch (const std::exception& error) {
      std::printf("not ok - %s\n# %s\n", test.name, error.what());
      failed++;
    }
    std::fflush(stdout);
    hooks = {};
  }
  std::printf("1..%zu\n# pass %zu\n# fail %zu\n", Tests().size(), Tests().size() - failed, failed);
  return failed != 0;
}
