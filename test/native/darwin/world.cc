// The machine that api.test.mjs sees. Its PIDs are beyond any that Linux hands out.
#include <unistd.h>

#include <cstdlib>

#include "fake_xnu.h"

static const bool populated = [] {
  using namespace xnu;
  constexpr int kTree = 5000000, kZombies = 6000000;
  if (std::getenv("FAKE_XNU_SANDBOX")) EnterSandbox();
  // As in Terminal, whose shells are started by the set-uid `login`.
  constexpr int kTerminal = 4500000, kLogin = kTerminal + 1;
  Setsid(Fork(1, kTerminal).pid).name = "Terminal";
  Proc& login = Setsid(Fork(kTerminal, kLogin).pid);
  login.name = "login";
  login.uid = 0;
  login.is_protected = true;
  Fork(kLogin, getppid()).pgid = getppid();
  Fork(getppid(), getpid());

  Setsid(Fork(getpid(), kTree).pid).argv = {"", "é"};
  Fork(kTree, kTree + 1).ignores_sigterm = true;
  Fork(kTree, kTree + 2).uid = 0;
  Fork(kTree, kTree + 3).ppid = 1;
  Fork(getpid(), kTree + 4);

  // Only its original parent's id version ties the daemon to its tree.
  constexpr int kLauncher = 5500000;
  Fork(getpid(), kLauncher);
  Setsid(Fork(kLauncher, kLauncher + 1).pid).ppid = 1;
  Setsid(Fork(getpid(), kLauncher + 2).pid).ppid = 1;

  Setsid(Fork(getpid(), kZombies).pid);
  Exit(kZombies);

  constexpr int kServer = 7000000;
  Proc& server = Setsid(Fork(getpid(), kServer).pid);
  server.name = "server";
  server.environment = {"RUN_ID=1"};
  const Socket shared = Hold(kServer, {IPPROTO_TCP, "::", 3000});
  Hold(Fork(kServer, kServer + 1).pid, shared);
  Hold(Fork(getpid(), kServer + 2).pid, {IPPROTO_TCP, "::1", 50000, 3000});
  Fork(getpid(), kServer + 4).flows = {{IPPROTO_TCP, "::1", 4000}};
  Fork(getpid(), kServer + 5).flows = {{IPPROTO_TCP, "::1", 4001}};
  Fork(1, kServer + 3).uid = 0;
  Hold(kServer + 3, {IPPROTO_UDP, "0.0.0.0", 5353});

  // Any real folder will do, since nothing in it is touched.
  constexpr int kWorker = 8000000;
  Fork(getpid(), kWorker).cwd = "/usr/lib";
  OpenFile(Fork(getpid(), kWorker + 1).pid, {"/usr/lib/log"});
  OpenFile(Fork(getpid(), kWorker + 2).pid, {"/usr/lib", O_EVTONLY});
  Fork(getpid(), kWorker + 3).cwd = "/usr/libexec";
  return true;
}();
