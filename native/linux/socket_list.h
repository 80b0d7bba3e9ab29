#ifndef PROCTABLE_LINUX_SOCKET_LIST_H_
#define PROCTABLE_LINUX_SOCKET_LIST_H_

#include <vector>

#include "backend.h"
#include "linux/procfs.h"
#include "linux/socket_parse.h"

namespace proctable {

// Sets `sockets` to those of our network namespace that the query asks for, in ascending order of
// inode and without holders. Every user is shown all of them, and no process is read.
Error ListSockets(const Procfs& proc, const ListenerQuery& query, std::vector<Socket>& sockets);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_SOCKET_LIST_H_
