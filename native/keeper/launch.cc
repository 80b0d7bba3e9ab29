#include "keeper/launch.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/wait.h>

#include "keeper/orphans.h"
#include "posix/fd.h"
#include "posix/socket_pair.h"

extern "C" char** environ;

namespace proctable {
namespace {

std::vector<char*> PointersTo(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

void ResetSignals() {
  for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

// SIGTTOU is blocked, so a group in the background may take the terminal.
void LeadGroup() {
  const Fd terminal(open("/dev/tty", O_RDONLY | O_CLOEXEC));
  const bool was_in_foreground = tcgetpgrp(terminal.get()) == getpgrp();
  if (setpgid(0, 0) == 0 && was_in_foreground) tcsetpgrp(terminal.get(), getpid());
}

// Returns only if it fails, with errno set. The keeper has one thread, so its child may allocate.
void Become(Command& command) {
  if (command.place == Place::kOwnSession && setsid() < 0) return;
  if (command.place == Place::kOwnGroup) LeadGroup();
  for (const int fd : command.non_blocking) fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
  if (!command.cwd.empty() && chdir(command.cwd.c_str()) < 0) return;
  // Only root may drop its supplementary groups, and only root's are a danger.
  if (command.uid || command.gid) (void)setgroups(0, nullptr);
  if (command.gid && setgid(*command.gid) < 0) return;
  if (command.uid && setuid(*command.uid) < 0) return;

  std::vector<char*> variables;
  if (command.environment) {
    variables = PointersTo(*command.environment);
    environ = variables.data();  // so that the search uses the command's own PATH
  }
  ResetSignals();
  execvp(command.file.c_str(), PointersTo(command.arguments).data());
}

[[noreturn]] void RunChild(Command& command, int gate) {
  char go;
  if (RetryOnEintr([&] { return read(gate, &go, 1); }) == 1) {
    Become(command);
    const int code = errno;
    RetryOnEintr([&] { return write(gate, &code, sizeof code); });
  }
  _exit(127);
}

}  // namespace

Error Launch(Command& command, Launched& child) {
  Fd gate, childs_gate;
  if (Error error = OpenSocketPair(gate, childs_gate)) return error;
  const Pid pid = child.pid = fork();
  if (pid < 0) return {errno, "fork"};
  if (pid == 0) {
    gate.Close();
    RunChild(command, childs_gate.get());
  }
  childs_gate.Close();
  if (Table table; !ReadTable({Scope::kPids, {pid}}, table) && !table.rows.empty()) {
    child.start = table.rows.front().start;
    child.is_marked = MarkChild(pid, child.start);
  }

  // The keeper leaves for a session of its own only after the fork. The command may have to stay in
  // the owner's group, and no process can join a group in another session.
  int code = setsid() < 0 ? errno : 0;
  // A successful exec closes the gate, and leaves `code` at zero.
  if (code == 0 && RetryOnEintr([&] { return write(gate.get(), "", 1); }) == 1) {
    RetryOnEintr([&] { return read(gate.get(), &code, sizeof code); });
  }
  if (code == 0) return {};
  gate.Close();
  RetryOnEintr([&] { return waitpid(pid, nullptr, 0); });
  return {code, "execvp"};
}

}  // namespace proctable
