// The machine that api.test.mjs sees. Its PIDs are beyond any that Linux hands out.
#include <unistd.h>

#include "fake_xnu.h"

static const bool populated = [] {
  using namespace xnu;
  constexpr int kTree = 5000000, kZombies = 6000000;
  Setsid(Fork(1, getppid()).pid);
  Fork(getppid(), getpid());

  Setsid(Fork(getpid(), kTree).pid).argv = {"", "é"};
  Fork(kTree, kTree + 1).ignores_sigterm = true;
  Fork(kTree, kTree + 2).uid = 0;
  Fork(kTree, kTree + 3).ppid = 1;
  Fork(getpid(), kTree + 4);

  Setsid(Fork(getpid(), kZombies).pid);
  Exit(kZombies);
  return true;
}();
