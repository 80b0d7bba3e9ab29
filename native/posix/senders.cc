#include "posix/senders.h"

#include <signal.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#ifdef __APPLE__
#include <pthread.h>
#include <sys/sysctl.h>
#else
#include <dirent.h>
#include <sys/syscall.h>

#include <cstdio>
#endif

namespace proctable {
namespace {

// Our handler blocks every signal but this one. Other code blocks all the faults or none of them,
// so a thread's mask shows from outside that it is in our handler.
constexpr int kTelltale = SIGFPE;

struct Trace {
  struct sigaction next;
  // Another library's handler may have replaced ours and call it in turn. Putting ours in front of
  // that one as well would make the two call each other for ever.
  bool may_be_called;
  std::atomic<bool> awaits_echo;
  std::atomic<pid_t> last_sender;
  std::atomic<uint32_t> counts[3];
};

Trace traces[NSIG];

#ifdef __APPLE__

bool IsMainThread() { return pthread_main_np() != 0; }

// XNU gives every signal the code 0, and names as the sender of a key the program that wrote it to
// the terminal. That one is outside our session, so only a sender inside is known to be no key.
bool IsFromTerminal(int number, const siginfo_t& info) {
  if (number != SIGINT && number != SIGQUIT) return false;
  // The process has one record for all signals, which a SIGCHLD may have overwritten or emptied.
  if (info.si_code == 0 && info.si_pid > 0 && getsid(info.si_pid) == getsid(0)) return false;
  int name[] = {CTL_KERN, KERN_PROC, KERN_PROC_PID, getpid()};
  kinfo_proc self = {};
  size_t size = sizeof self;
  return sysctl(name, 4, &self, &size, nullptr, 0) == 0 && self.kp_eproc.e_tpgid == getpgrp();
}

// XNU gives a signal to the first thread that does not block it, which is the main one.
bool IsAnyThreadInHandler() { return false; }

#else

bool IsMainThread() { return syscall(SYS_gettid) == getpid(); }

bool IsFromTerminal(int /*number*/, const siginfo_t& info) { return info.si_code == SI_KERNEL; }

bool IsInHandler(const char* thread) {
  char line[320];
  snprintf(line, sizeof line, "/proc/self/task/%s/status", thread);
  FILE* const status = fopen(line, "re");
  if (!status) return false;
  unsigned long long mask = 0;
  while (fgets(line, sizeof line, status) && sscanf(line, "SigBlk: %llx", &mask) != 1) continue;
  fclose(status);
  const auto blocks = [&](int number) { return (mask >> (number - 1) & 1) != 0; };
  return blocks(SIGINT) && blocks(SIGSEGV) && blocks(SIGILL) && !blocks(kTelltale);
}

bool IsAnyThreadInHandler() {
  DIR* const threads = opendir("/proc/self/task");
  if (!threads) return false;
  bool is_found = false;
  for (const dirent* entry; !is_found && (entry = readdir(threads));) {
    is_found = entry->d_name[0] != '.' && IsInHandler(entry->d_name);
  }
  closedir(threads);
  return is_found;
}

#endif

Sender SenderOf(int number, const siginfo_t* info) {
  if (!info) return Sender::kProgram;
  std::atomic<bool>& awaits_echo = traces[number].awaits_echo;
  if (IsFromTerminal(number, *info)) {
    awaits_echo = true;
    return Sender::kTerminal;
  }
  // A parent in our group got the same Ctrl-C from the terminal, and a wrapper such as npm passes
  // it on.
  const bool is_from_wrapper =
      info->si_pid > 0 && info->si_pid == getppid() && getpgid(info->si_pid) == getpgrp();
  return is_from_wrapper && awaits_echo.exchange(false) ? Sender::kEcho : Sender::kProgram;
}

void CountAndPassOn(int number, siginfo_t* info, void* context) {
  Trace& trace = traces[number];
  const int saved = errno;
  // A library that has put this handler back with `signal` has left it without `info`.
  struct sigaction action;
  const bool has_info = sigaction(number, nullptr, &action) == 0 && (action.sa_flags & SA_SIGINFO);
  trace.last_sender = has_info && info ? info->si_pid : 0;
  trace.counts[static_cast<int>(SenderOf(number, has_info ? info : nullptr))]++;
  errno = saved;
  if (trace.next.sa_flags & SA_SIGINFO) return trace.next.sa_sigaction(number, info, context);
  trace.next.sa_handler(number);
}

bool IsOursToTrace(int number) { return number > 0 && number < NSIG && IsMainThread(); }

}  // namespace

void TraceSenders(int number, bool has_listener) {
  struct sigaction action;
  if (!IsOursToTrace(number) || sigaction(number, nullptr, &action) != 0) return;
  Trace& trace = traces[number];
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    trace.may_be_called = false;
    return;
  }
  // A handler without SA_RESTART is no listener's, and may rely on a flag that macOS hides.
  if (!has_listener || (action.sa_flags & (SA_RESTART | SA_RESETHAND)) != SA_RESTART) return;
  if (action.sa_sigaction == CountAndPassOn) return;
  if (action.sa_handler != trace.next.sa_handler) {
    if (trace.may_be_called) return;
    trace.next = action;
  }
  trace.may_be_called = true;
  action.sa_sigaction = CountAndPassOn;
  action.sa_flags |= SA_SIGINFO;
  sigfillset(&action.sa_mask);
  sigdelset(&action.sa_mask, kTelltale);
  sigaction(number, &action, nullptr);
}

uint32_t CountSignals(int number, Sender sender) {
  return IsOursToTrace(number) ? traces[number].counts[static_cast<int>(sender)].load() : 0;
}

int32_t LastSender(int number) {
  return IsOursToTrace(number) ? traces[number].last_sender.load() : 0;
}

bool IsSignalOnItsWay() { return IsMainThread() && IsAnyThreadInHandler(); }

}  // namespace proctable
