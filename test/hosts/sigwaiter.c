// Prints "flag 1" if sigaction() reports the SA_RESETHAND that it was given, else "flag 0". Then it
// prints "ready pid", waits for SIGUSR1 in sigwait(), and exits.
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void Ignore(int number) { (void)number; }

int main(void) {
  struct sigaction action = {.sa_handler = Ignore, .sa_flags = SA_RESETHAND};
  sigaction(SIGHUP, &action, NULL);
  sigaction(SIGHUP, NULL, &action);
  dprintf(STDOUT_FILENO, "flag %d\n", (action.sa_flags & SA_RESETHAND) != 0);

  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGUSR1);
  sigprocmask(SIG_BLOCK, &awaited, NULL);
  // An alarm could not end it on macOS, so a child sets the limit.
  const pid_t waiter = getpid();
  if (fork() == 0) {
    for (int tenths = 0; tenths < 600 && getppid() == waiter; tenths++) usleep(100000);
    if (getppid() == waiter) kill(waiter, SIGKILL);
    _exit(0);
  }
  dprintf(STDOUT_FILENO, "ready %d\n", waiter);
  int number;
  return sigwait(&awaited, &number);
}
