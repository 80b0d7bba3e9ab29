#include "keeper/stand_in.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "keeper/channel.h"
#include "keeper/descriptors.h"
#include "keeper/start.h"
#include "posix/local_socket.h"
#include "posix/socket_pair.h"

namespace proctable {
namespace {

constexpr int kOwnFailure = 125;  // as for env(1) and timeout(1)
constexpr char kUsedUp[] = "it serves one spawn, and has been spawned, killed or released already";
constexpr int kMostAttempts = 5000;
constexpr int kMostRefusals = 100;
constexpr int kPauseBetweenAttemptsMs = 2;

int keeper_socket = -1;  // for the signal handler

[[noreturn]] void Fail(const char* reason) {
  fprintf(stderr, "proctable: contain() did not start its command: %s\n", reason);
  exit(kOwnFailure);
}

// For a lack of descriptors or processes. A plain spawn of the command would have failed in the
// same way, so the owner reports it as the command's failure to start.
[[noreturn]] void FailForShortage(const Fd& owner, int code) {
  Send(owner, {{Report::kFailed, code}});
  Fail(strerror(code));
}

// False if the owner has hung up without reading the ticket, as it may to make room for others.
bool Present(const Fd& socket, Ticket ticket) {
  char first;
  return SendAll(socket, {reinterpret_cast<const char*>(&ticket), sizeof ticket}) &&
         RetryOnEintr([&] { return recv(socket.get(), &first, 1, MSG_PEEK); }) >= 0;
}

Fd FetchRequest(Pid owner, const std::string& address, Ticket ticket, Request& request) {
  for (int attempt = 0; attempt < kMostAttempts; attempt++) {
    if (attempt > 0) poll(nullptr, 0, kPauseBetweenAttemptsMs);
    if (getppid() != owner) {
      Fail(kill(owner, 0) < 0 && errno == ESRCH
               ? "the process that called it has gone"
               : "only the process that called it may spawn it, and not through a shell");
    }
    Fd socket;
    const Error error = Connect(address, socket);
    if (error.code == EAGAIN) continue;  // gVisor does not wait for a place in the queue
    // macOS gives one answer for a full queue, and for a file at which nobody listens any more.
    if (error.code == ECONNREFUSED && address[0] != '@' && attempt < kMostRefusals) continue;
    if (error && error.code != ECONNREFUSED && error.code != ENOENT) Fail(strerror(error.code));
    // Once the owner has closed its address, anyone may listen there.
    const Pid peer = error ? 0 : PeerOf(socket);
    if (peer != owner && peer != getpid()) Fail(kUsedUp);
    if (!Present(socket, ticket)) continue;
    if (!ReadRequest(socket.get(), request.command, request.plan)) Fail(kUsedUp);
    return socket;
  }
  Fail("the process that called it does not answer");
}

// The stand-in and the command must be in different groups, or a signal to the group would reach
// the command twice: directly, and relayed. Normally the stand-in leaves. But a group's leader
// cannot, so then the command gets a group of its own.
Place PlaceOfCommand() {
  if (getpgrp() != getpid()) return Place::kOurGroup;
  const Fd terminal(open("/dev/tty", O_RDONLY | O_CLOEXEC));
  return terminal ? Place::kOwnGroup : Place::kOwnSession;
}

void Relay(int number) {
  const int saved = errno;
  const char byte = static_cast<char>(number);
  send(keeper_socket, &byte, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  errno = saved;
}

void RelaySignalsTo(const Fd& keeper) {
  keeper_socket = keeper.get();
  struct sigaction relay = {};
  relay.sa_handler = Relay;
  sigfillset(&relay.sa_mask);
  for (int number = 1; number < NSIG; number++) sigaction(number, &relay, nullptr);
  signal(SIGCHLD, SIG_DFL);  // it reports the keeper's exit, and is not for the command
  sigprocmask(SIG_UNBLOCK, &relay.sa_mask, nullptr);
}

[[noreturn]] void DieOf(int number) {
  // A core dump of the stand-in would overwrite the command's.
  const rlimit none = {};
  setrlimit(RLIMIT_CORE, &none);
#ifdef __linux__
  prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);  // a dump to a pipe obeys no limit
#endif
  signal(number, SIG_DFL);
  raise(number);
  _exit(128 + number);
}

[[noreturn]] void EndAsCommandDoes(const Fd& keeper, Pid keeper_pid) {
  Report reports[2];
  const ssize_t size = RetryOnEintr([&] { return read(keeper.get(), reports, sizeof reports); });
  const size_t count = size > 0 ? static_cast<size_t>(size) / sizeof(Report) : 0;
  // Unless there is exactly one report, the keeper is exiting too, so reap it. If it were left to
  // init, it would stay a zombie in a container whose PID 1 is Node.
  if (count != 1) RetryOnEintr([&] { return waitpid(keeper_pid, nullptr, 0); });
  if (count == 0) DieOf(SIGKILL);  // the status has gone with the keeper
  const int value = static_cast<int>(reports[0].value);
  if (reports[0].kind == Report::kSignalled) DieOf(value);
  _exit(value);
}

}  // namespace

void StandIn(Pid owner, const std::string& address, Ticket ticket) {
  Request request;
  Fd socket = FetchRequest(owner, address, ticket, request);
  request.command.place = PlaceOfCommand();

  Fd keeper, stand_in;
  if (Error error = OpenSocketPair(keeper, stand_in)) FailForShortage(socket, error.code);
  // The owner sends nothing more until the keeper has answered, unless it has given up waiting, as
  // it does if we were stopped for a while. Then the command must not start.
  if (pollfd news = {socket.get(), POLLIN, 0}; poll(&news, 1, 0) > 0) Fail(kUsedUp);
  const Pid keeper_pid = fork();
  if (keeper_pid < 0) FailForShortage(socket, errno);
  if (keeper_pid == 0) {
    keeper.Close();
    // No command may run until the stand-in is out of its group.
    char is_out;
    RetryOnEintr([&] { return read(stand_in.get(), &is_out, 1); });
    Keep(std::move(request), owner, std::move(socket), std::move(stand_in));
    exit(EXIT_SUCCESS);
  }
  if (request.command.place == Place::kOurGroup) setpgid(0, 0);
  SendAll(keeper, "!");
  socket.Close();
  stand_in.Close();
  LetGoOfAllBut({&keeper});
  RelaySignalsTo(keeper);
  EndAsCommandDoes(keeper, keeper_pid);
}

}  // namespace proctable
