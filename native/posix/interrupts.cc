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

// Node handles these two itself: it resets the terminal and raises the signal again, and relies on
// SA_RESETHAND for that to be fatal. macOS never reports the flag, so the handler is known by the
// rest of its action: it blocks every signal, even SIGURG, and lacks the SA_RESTART of a listener.
bool LooksLikeNodes(int number, const struct sigaction& action) {
  return (number == SIGINT || number == SIGTERM) && action.sa_handler != SIG_DFL &&
         action.sa_handler != SIG_IGN && !(action.sa_flags & SA_RESTART) &&
         sigismember(&action.sa_mask, SIGURG) == 1;
}

// Any other handler keeps the program alive, or may have a flag that we cannot read and put back.
// That includes the `PutOff` of another copy of this addon: two copies that each saved the other's
// would pass a signal back and forth for ever.
bool WouldInterrupt(int number, const struct sigaction& action) {
  if (action.sa_handler == SIG_IGN) return false;
  return action.sa_handler == SIG_DFL || (action.sa_flags & SA_RESETHAND) ||
         LooksLikeNodes(number, action);
}

// Sets an action, which `sigaction` may have reported earlier, and returns the one that it
// replaced. If the system refuses, it returns `action`: there is nothing to put back.
struct sigaction Exchange(int number, const struct sigaction& action) {
  const bool may_lack_flag = LooksLikeNodes(number, action) && !(action.sa_flags & SA_RESETHAND);
  struct sigaction set = action;
  if (may_lack_flag) set.sa_flags |= SA_RESETHAND;
  struct sigaction replaced;
  if (sigaction(number, &set, &replaced) != 0) return action;
  // If the system reports the flag that we just added, it does not hide that flag, so the action
  // never had it. Set the action again without it.
  if (may_lack_flag && sigaction(number, nullptr, &set) == 0 && (set.sa_flags & SA_RESETHAND)) {
    sigaction(number, &action, nullptr);
  }
  return replaced;
}

// Replaces `seen`, unless another thread has added or removed a listener since we saw it. There is
// no compare-and-swap for actions, so a change that we turn out to have overwritten is put back.
void Replace(int number, struct sigaction seen, struct sigaction wanted) {
  for (;;) {
    const struct sigaction replaced = Exchange(number, wanted);
    if (replaced.sa_handler == seen.sa_handler || replaced.sa_handler == wanted.sa_handler) return;
    seen = wanted;
    wanted = replaced;
  }
}

void PutOff(int number) {
  const int saved = errno;
  arrived[number] = true;
  // The last hold ended on another thread just now, or someone has put this handler back since.
  if (holds == 0) {
    Exchange(number, originals[number]);
    RaiseIfArrived(number);
  }
  errno = saved;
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
    Replace(number, action, put_off);
  });
}

InterruptHold::~InterruptHold() {
  const std::lock_guard<std::mutex> lock(changing);
  if (--holds > 0) return;
  ForEachAction([](int number, const struct sigaction& action) {
    // A handler that the program has set meanwhile stays.
    if (action.sa_handler == PutOff) Replace(number, action, originals[number]);
    RaiseIfArrived(number);
  });
}

}  // namespace proctable
