// The floor for a cold read on one thread: list /proc, and open, read and close each `stat`.
// It parses nothing. Prints the median wall time and the mean CPU time of a pass, in ms.
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { kMostPasses = 4096 };

static double Now(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static void Pass(void) {
  DIR* const proc = opendir("/proc");
  for (struct dirent* entry; (entry = readdir(proc));) {
    if (entry->d_name[0] < '1' || entry->d_name[0] > '9') continue;
    char text[1024];
    snprintf(text, sizeof text, "%s/stat", entry->d_name);
    const int file = openat(dirfd(proc), text, O_RDONLY);
    if (file < 0) continue;
    if (read(file, text, sizeof text) < 0) perror("read");
    close(file);
  }
  closedir(proc);
}

static int Compare(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

int main(void) {
  static double times[kMostPasses];
  int passes = 0;
  Pass();
  const double cpu = Now(CLOCK_PROCESS_CPUTIME_ID);
  for (const double end = Now(CLOCK_MONOTONIC) + 600; passes < kMostPasses;) {
    const double began = Now(CLOCK_MONOTONIC);
    if (began > end && passes >= 9) break;
    Pass();
    times[passes++] = Now(CLOCK_MONOTONIC) - began;
  }
  qsort(times, passes, sizeof *times, Compare);
  printf("%f %f\n", times[passes / 2], (Now(CLOCK_PROCESS_CPUTIME_ID) - cpu) / passes);
}
