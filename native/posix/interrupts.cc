// Blocking the signals would not do: the kernel would give them to another of the program's
// threads.
#include "posix/interrupts.h"

#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <iterator>
#include <mutex>

namespace proctable {
namespace {

// These are harmless, or cannot be caught, or report a fault that would recur at once.
constexpr int kLeftAlone[] = {SIGCHLD, SIGCONT, SIGURG,  SIGWINCH, SIGKILL, SIGSTOP, SIGBUS,
                              SIGFPE,  SIGILL,  SIGSEGV, SIGSYS,   SIGTRAP, SIGTTIN, SIGTTOU};

std::mutex changing;  // guards `holds` and the writing of `originals`
std::atomic<int> holds{0};
struct sigaction originals[NSIG];
std::atomic<bool> arrived[NSIG];

void RaiseIfArrived(int number) {
  if (arrived[number].exchange(false)) kill(getpid(), number);
}

void PutOff(int number) {
  const int saved = errno;
  arrived[number] = true;
  // The last hold ended on another thread just now, or someone has put this handler back since.
  if (holds == 0) {
    sigaction(number, &originals[number], nullptr);
    RaiseIfArrived(number);
  }
  errno = saved;
}

bool WouldInterrupt(int number, const struct sigaction& action) {
  if (action.sa_handler == SIG_IGN || action.sa_handler == PutOff) return false;
  // Node's own handler for these two resets the terminal, and then dies of the signal.
  return action.sa_handler == SIG_DFL || number == SIGINT || number == SIGTERM;
}

template <typename Visit>
void ForEachAction(Visit visit) {
  for (int number = 1; number < NSIG; number++) {
    struct sigaction action;
    if (std::count(std::begin(kLeftAlone), std::end(kLeftAlone), number)) continue;
    if (sigaction(number, nullptr, &action) == 0) visit(number, action);
  }
}

}  // namespace

InterruptHold::InterruptHold() {
  const std::lock_guard<std::mutex> lock(changing);
  if (holds++ > 0) return;
  struct sigaction put_off = {};
  put_off.sa_handler = PutOff;
  put_off.sa_flags = SA_RESTART | SA_ONSTACK;
  ForEachAction([&](int number, const struct sigaction& action) {
    if (!WouldInterrupt(number, action)) return;
    originals[number] = action;
    sigaction(number, &put_off, nullptr);
  });
}

InterruptHold::~InterruptHold() {
  const std::lock_guard<std::mutex> lock(changing);
  if (--holds > 0) return;
  ForEachAction([](int number, const struct sigaction& action) {
    // A handler that the program has set meanwhile stays.
    if (action.sa_handler == PutOff) sigaction(number, &originals[number], nullptr);
    RaiseIfArrived(number);
  });
}

}  // namespace proctable
