// Runs each test in a process of its own, and so on a fresh kernel.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "../harness.h"

int main() {
  return harness::RunTests([](const harness::Test& test) {
    constexpr int kTimeoutSeconds = 30;
    const pid_t child = fork();
    if (child == 0) {
      alarm(kTimeoutSeconds);
      std::exit(harness::Passes(test) ? 0 : 1);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
  });
}
