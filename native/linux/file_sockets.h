#ifndef PROCTABLE_LINUX_FILE_SOCKETS_H_
#define PROCTABLE_LINUX_FILE_SOCKETS_H_

#include <string>

#include "linux/file_parse.h"
#include "linux/procfs.h"

namespace proctable {

// Those of the caller's network namespace, with their files unless unix_diag is missing or refused.
Error ListOwnBoundSockets(const Procfs& proc, BoundSockets& sockets);

// Those of the network namespace of `task`, such as "123/". Only their names are to be had.
Error ListBoundSockets(const Procfs& proc, const std::string& task, BoundSockets& sockets);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_FILE_SOCKETS_H_
