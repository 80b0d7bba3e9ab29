// The Windows back end's own tests, which `npm run test:windows` builds and runs.
#include "../harness.h"
#include "child.h"
#include "hooks.h"

int main(int argc, char**) {
  if (argc > 1) return Child::Main();

  return harness::RunTests([](const harness::Test& test) {
    hooks = {};
    return harness::Passes(test);
  });
}
