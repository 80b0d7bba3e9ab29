#ifndef PROCTABLE_POSIX_WAIT_STATUS_H_
#define PROCTABLE_POSIX_WAIT_STATUS_H_

#include <sys/wait.h>

#include "backend.h"

namespace proctable {

// `status` is in the form that waitpid() gives.
inline ExitStatus FromWaitStatus(int status) {
  if (WIFEXITED(status)) return {ExitStatus::kExited, static_cast<uint32_t>(WEXITSTATUS(status))};
  if (WIFSIGNALED(status)) return {ExitStatus::kSignalled, static_cast<uint32_t>(WTERMSIG(status))};
  return {ExitStatus::kWithheld};
}

}  // namespace proctable

#endif  // PROCTABLE_POSIX_WAIT_STATUS_H_
