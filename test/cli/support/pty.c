// pty COLUMNS PROGRAM ARGUMENT...
// Runs a program in the foreground of a new terminal. What comes on stdin is typed, and what the
// terminal shows goes to stdout. Exits as a shell reports the program's end, or after a minute.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>

static int Check(int result, const char* what) {
  if (result >= 0) return result;
  perror(what);
  _exit(99);
}

static int Copy(int from, int to) {
  char buffer[4096];
  const ssize_t size = read(from, buffer, sizeof buffer);
  return size > 0 && write(to, buffer, (size_t)size) == size;
}

int main(int argc, char** argv) {
  if (argc < 3) return 99;
  alarm(60);
  const int master = Check(posix_openpt(O_RDWR | O_NOCTTY), "posix_openpt");
  Check(grantpt(master), "grantpt");
  Check(unlockpt(master), "unlockpt");
  const int slave = Check(open(ptsname(master), O_RDWR | O_NOCTTY), "open");
  const struct winsize size = {.ws_row = 24, .ws_col = (unsigned short)atoi(argv[1])};
  Check(ioctl(slave, TIOCSWINSZ, &size), "TIOCSWINSZ");

  if (Check(fork(), "fork") == 0) {
    Check(setsid(), "setsid");
    Check(ioctl(slave, TIOCSCTTY, 0), "TIOCSCTTY");
    for (int fd = 0; fd < 3; fd++) dup2(slave, fd);
    close(slave);
    close(master);
    Check(execvp(argv[2], argv + 2), "exec");
  }
  close(slave);

  // Not poll(), which macOS refuses for terminals.
  for (int typing = 1;;) {
    fd_set ready;
    FD_ZERO(&ready);
    FD_SET(master, &ready);
    if (typing) FD_SET(STDIN_FILENO, &ready);
    Check(select(master + 1, &ready, NULL, NULL, NULL), "select");
    if (FD_ISSET(STDIN_FILENO, &ready)) typing = Copy(STDIN_FILENO, master);
    if (FD_ISSET(master, &ready) && !Copy(master, STDOUT_FILENO)) break;
  }
  int status;
  Check(wait(&status), "wait");
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
