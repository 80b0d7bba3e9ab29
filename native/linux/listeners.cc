// Who holds a socket. The kernel keeps no such list, so every process's descriptors are searched.
#include "listeners.h"

#include <fcntl.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <iterator>
#include <thread>

#include "linux/row.h"
#include "linux/search.h"
#include "linux/socket_list.h"
#include "linux/threads.h"

namespace proctable {
namespace {

// How often to look again for a socket's holder. The pauses in between double from 1 ms, and add up
// to 63 ms.
constexpr int kMaxSecondLooks = 7;

Socket* FindSocket(std::vector<Socket>& sockets, uint64_t inode) {
  const auto place = std::partition_point(sockets.begin(), sockets.end(),
                                          [inode](const Socket& it) { return it.inode < inode; });
  return inode != 0 && place != sockets.end() && place->inode == inode ? &*place : nullptr;
}

// `inode` is 0 for a descriptor that is not a socket. ENOENT for one that is closed.
Error ReadDescriptor(int dir, int number, uint64_t& inode) {
  char name[12] = {};
  std::to_chars(name, name + sizeof name - 1, number);
  char link[32];  // a longer one is cut short, and is no socket
  const ssize_t size = RetryOnEintr([&] { return readlinkat(dir, name, link, sizeof link); });
  // A file whose path is too long to print is no socket either.
  if (size < 0 && errno != ENAMETOOLONG) return {errno, "readlink"};
  inode = size < 0 ? 0 : ParseSocketLink({link, static_cast<size_t>(size)});
  return {};
}

// One thread's part of a search. The threads share `sockets`, so each notes its finds in its own
// `holdings`, to be merged afterwards.
class Searcher {
 public:
  struct Holding {
    Socket* socket;
    Holder holder;
  };

  Searcher(const Procfs& proc, std::vector<Socket>& sockets) : proc_(proc), sockets_(sockets) {}

  Error Search(Pid pid) {
    numbers_.clear();
    const Error error = SearchFolder(pid, PidPath(pid, "fd"));
    if (IsShortage(error) || (!error && numbers_.size() > 1)) return error;
    Pid thread = 0;
    if (Error unlisted = FindOtherThread(proc_, pid, thread)) return unlisted;
    return thread == 0 ? error : SearchFolder(pid, PidPath(pid, thread, "fd"));
  }

  std::vector<Holding> holdings;

 private:
  Error SearchFolder(Pid pid, const PidPath& path) {
    Fd dir;
    if (Error error = OpenAt(proc_.fd(), path.c_str(), O_DIRECTORY, dir)) return error;
    if (Error error = ListDescriptors(dir.get(), numbers_)) return error;

    Row row;
    for (const int number : numbers_) {
      uint64_t inode = 0;
      Error error = ReadDescriptor(dir.get(), number, inode);
      if (!error && row.pid == 0 && FindSocket(sockets_, inode)) {
        // An open `fd` folder stays tied to its process. So read the row, and then the link again:
        // if the link is still there, the PID was not reused in between, and the row is the
        // holder's.
        if (Error unread = ReadRow(proc_, pid, {}, row)) return unread;
        error = ReadDescriptor(dir.get(), number, inode);
      }
      if (error && error.code != ENOENT) return error;
      Socket* const socket = error ? nullptr : FindSocket(sockets_, inode);
      if (socket) holdings.push_back({socket, {pid, row.start}});
    }
    return {};
  }

  const Procfs& proc_;
  std::vector<Socket>& sockets_;
  std::vector<int> numbers_;  // the descriptors of the process that is being searched
};

Error SearchAmong(const Procfs& proc, const ListenerQuery& query, const std::vector<Pid>& pids,
                  std::vector<Socket>& sockets, std::vector<Pid>& withheld) {
  const size_t count = CountThreads(pids.size(), query.in_background ? 1 : 0);
  std::vector<Searcher> searchers(count, Searcher(proc, sockets));
  const auto search = [&](size_t thread, Pid pid) { return searchers[thread].Search(pid); };
  if (Error error = SearchProcesses(pids, count, search, withheld)) return error;
  for (const Searcher& searcher : searchers) {
    for (const auto& [socket, holder] : searcher.holdings) socket->listener.Add(holder);
  }
  return {};
}

bool IsUnexplained(const Socket& socket) {
  return socket.inode != 0 && socket.listener.holders.empty();
}

Error DropClosed(const Procfs& proc, const ListenerQuery& query, std::vector<Socket>& sockets) {
  std::vector<Socket> open;
  if (Error error = ListSockets(proc, query, open)) return error;
  const auto closed = [&](const Socket& it) {
    return IsUnexplained(it) && !FindSocket(open, it.inode);
  };
  sockets.erase(std::remove_if(sockets.begin(), sockets.end(), closed), sockets.end());
  return {};
}

// A socket for which no holder was found may belong to a process that we cannot see. But we look
// again, because there are three other explanations:
// - It was closed after it was listed.
// - Its holder forked and exited during the search, as a daemon does.
// - Its holder is exiting. The kernel stops showing a process's descriptors before it closes them.
Error SearchEveryone(const Procfs& proc, const ListenerQuery& query, std::vector<Socket>& sockets,
                     std::vector<Pid>& withheld) {
  const uid_t user = geteuid();
  const auto should_be_visible = [user](const Socket& socket) {
    return IsUnexplained(socket) && (user == 0 || socket.uid == user);
  };
  std::vector<Pid> searched;
  for (int looks = 0;; looks++) {
    std::vector<Pid> listed;
    std::vector<Pid> born;
    if (Error error = ListPids(proc.fd(), listed)) return error;
    std::set_difference(listed.begin(), listed.end(), searched.begin(), searched.end(),
                        std::back_inserter(born));
    searched = std::move(listed);
    if (Error error = SearchAmong(proc, query, born, sockets, withheld)) return error;

    if (std::none_of(sockets.begin(), sockets.end(), IsUnexplained)) return {};
    if (Error error = DropClosed(proc, query, sockets)) return error;
    // A query for all ports looks again only once, without a pause. In a container many sockets are
    // held from outside, and no wait would find their holders.
    const int most_looks = query.port != 0 ? kMaxSecondLooks : 1;
    if (looks == most_looks || std::none_of(sockets.begin(), sockets.end(), should_be_visible)) {
      return {};
    }
    if (looks > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1 << (looks - 1)));
  }
}

}  // namespace

Error ReadListeners(const ListenerQuery& query, Listeners& found) {
  Procfs proc;
  if (Error error = proc.Open()) return error;
  std::vector<Socket> sockets;
  if (Error error = ListSockets(proc, query, sockets); error || sockets.empty()) return error;

  if (!query.among.empty()) {
    if (Error error = SearchAmong(proc, query, query.among, sockets, found.withheld)) return error;
  } else {
    if (Error error = proc.HidesProcesses(found.hidden)) return error;
    if (Error error = SearchEveryone(proc, query, sockets, found.withheld)) return error;
  }
  if (sockets.empty()) found = {};  // all have closed, so no withheld process can hold one
  for (Socket& socket : sockets) found.sockets.push_back(std::move(socket.listener));
  return {};
}

}  // namespace proctable
