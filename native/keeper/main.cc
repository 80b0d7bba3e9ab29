// proctable-keeper FD
//
// Runs a command for spawnTree(), and kills all that it started when the owner, at the other end of
// the socket FD, has died. The descriptors below FD are the command's.
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#ifdef __linux__
#include <sys/syscall.h>
#endif

#include <cstdio>
#include <cstdlib>

#include "keeper/keeper.h"
#include "keeper/launch.h"
#include "keeper/orphans.h"

namespace proctable {
namespace {

bool IsSocket(int fd) {
  struct stat status;
  return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode);
}

// The owner may itself have inherited descriptors, such as a lock, that are not close-on-exec.
void CloseAbove(int last_kept) {
#ifdef SYS_close_range
  if (syscall(SYS_close_range, last_kept + 1, ~0u, 0) == 0) return;
#endif
  DIR* const listing = opendir("/dev/fd");
  if (!listing) return;
  while (const dirent* const entry = readdir(listing)) {
    const int fd = atoi(entry->d_name);
    if (fd > last_kept && fd != dirfd(listing)) close(fd);
  }
  closedir(listing);
}

// A copy of a pipe would withhold its end from the reader, and a directory would keep a disk busy.
// The socket moves down, to where an fd_set can hold it.
void LetGoOfInheritance(Fd& owner) {
  for (int fd = 0; fd < owner.get(); fd++) close(fd);
  if (open("/dev/null", O_RDWR) == STDIN_FILENO) {
    dup2(STDIN_FILENO, STDOUT_FILENO);
    dup2(STDIN_FILENO, STDERR_FILENO);
  }
  if (owner.get() > STDERR_FILENO + 1) owner = Fd(dup2(owner.get(), STDERR_FILENO + 1));
  CloseAbove(owner.get());
  [[maybe_unused]] const int result = chdir("/");
}

int Keep(Fd owner) {
  TakeOverSignals();
  fcntl(owner.get(), F_SETFD, FD_CLOEXEC);
  fcntl(owner.get(), F_SETFL, 0);  // blocking

  Command command;
  KillPlan plan;
  if (!ReadRequest(owner.get(), command, plan)) return EXIT_FAILURE;
  const bool adopts_orphans = AdoptOrphans();
  Pid pid = 0;
  if (Error error = Launch(std::move(command), pid)) {
    Send(owner, {{Report::kFailed, error.code}});
    return EXIT_SUCCESS;
  }
  LetGoOfInheritance(owner);
  Send(owner, {{adopts_orphans ? Report::kContained : Report::kStarted, pid}});
  Keeper(std::move(owner), pid, plan, adopts_orphans).Run();
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace proctable

int main(int argc, char** argv) {
  const int socket = argc == 2 ? atoi(argv[1]) : -1;
  if (socket > STDERR_FILENO && proctable::IsSocket(socket)) {
    return proctable::Keep(proctable::Fd(socket));
  }
  fputs("proctable-keeper is started by proctable's spawnTree(), and not by hand.\n", stderr);
  return 2;
}
