// proctable-keeper FD
// proctable-keeper OWNER_PID ADDRESS TICKET
//
// Runs a command, and kills all that it started when the owner has died. The first form is for
// spawnTree(): the owner is at the other end of the socket FD, and the descriptors below FD are the
// command's. The second is for contain(), and is explained in stand_in.h.
#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

#include "keeper/signalling.h"
#include "keeper/stand_in.h"
#include "keeper/start.h"

namespace proctable {
namespace {

bool IsSocket(int fd) {
  struct stat status;
  return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode);
}

int KeepForParent(Fd socket) {
  const Pid owner = getppid();
  fcntl(socket.get(), F_SETFD, FD_CLOEXEC);
  fcntl(socket.get(), F_SETFL, 0);  // blocking
  Request request;
  if (!ReadRequest(socket.get(), request.command, request.plan)) return EXIT_FAILURE;
  Keep(std::move(request), owner, std::move(socket), Fd());
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace proctable

int main(int argc, char** argv) {
  using namespace proctable;
  TakeOverSignals();
  const int number = argc > 1 ? atoi(argv[1]) : 0;
  if (argc == 2 && number > STDERR_FILENO && IsSocket(number)) return KeepForParent(Fd(number));
  if (argc == 4 && number > 0) StandIn(number, argv[2], static_cast<Ticket>(atoll(argv[3])));
  fputs(
      "proctable-keeper is started by proctable's spawnTree(), or with exactly the arguments that "
      "contain() gives, and not by hand.\n",
      stderr);
  return 2;
}
