#include "keeper/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#ifdef __linux__
#include <sys/syscall.h>
#endif

#include <cstdlib>

#include "heap_sort.h"

namespace proctable {
namespace {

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

}  // namespace

void LetGoOfAllBut(std::vector<Fd*> sockets) {
  // The lowest moves first, so that none lands on one that has yet to move.
  HeapSort(sockets.begin(), sockets.end(), [](Fd* a, Fd* b) { return a->get() < b->get(); });
  int last_kept = STDERR_FILENO;
  for (Fd* const socket : sockets) {
    if (!*socket) continue;
    const int was = socket->get();
    if (was != ++last_kept) *socket = Fd(dup2(was, last_kept));
    for (int fd = last_kept + 1; fd < was; fd++) close(fd);
  }
  for (int fd = 0; fd <= STDERR_FILENO; fd++) close(fd);
  if (open("/dev/null", O_RDWR) == STDIN_FILENO) {
    dup2(STDIN_FILENO, STDOUT_FILENO);
    dup2(STDIN_FILENO, STDERR_FILENO);
  }
  CloseAbove(last_kept);
  [[maybe_unused]] const int result = chdir("/");
}

}  // namespace proctable
