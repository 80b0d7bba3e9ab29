// The Linux back end on the real kernel, without Node. test/package/musl.test.mjs builds it for
// musl, whose threads have small stacks and whose headers lack some of glibc's calls.
#include "backend.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <iterator>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "../harness.h"
#include "linux/mark.h"
#include "linux/procfs.h"

using namespace proctable;

namespace {

// A fork that idles for a minute at most, and is killed and reaped with this object.
class Child {
 public:
  Child() : pid(fork()) {
    if (pid == 0) _exit(sleep(60));
    CHECK(pid > 0);
  }
  Child(const Child&) = delete;
  ~Child() {
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
  }

  // Waits for its end, and leaves it a zombie.
  int FatalSignal() const {
    siginfo_t info{};
    CHECK(waitid(P_PID, pid, &info, WEXITED | WNOWAIT) == 0 && info.si_code == CLD_KILLED);
    return info.si_status;
  }

  const Pid pid;
};

Query Ask(Scope scope, std::vector<Pid> pids, uint32_t columns = 0) {
  Query query;
  query.scope = scope;
  query.pids = std::move(pids);
  query.columns = columns;
  return query;
}

Table Read(const Query& query) {
  Table table;
  CHECK(!ReadTable(query, table));
  return table;
}

const Row& RowOf(const Table& table, Pid pid) {
  const auto found = std::find_if(table.rows.begin(), table.rows.end(),
                                  [pid](const Row& row) { return row.pid == pid; });
  CHECK(found != table.rows.end());
  return *found;
}

// From now on, when this thread sets a limit, it is told of success and nothing changes. That is
// what a 32-bit kernel does with a limit of more than 32 bits.
bool DropNewLimits() {
  constexpr uint32_t kNewLimit = offsetof(seccomp_data, args[2]);
  sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prlimit64, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, kNewLimit),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const sock_fprog filter = {std::size(steps), steps};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

constexpr char kLongLink[] = "a link that is longer than any buffer";

}  // namespace

// Stands before the C library's, as a kernel with pages of 4 KiB has no such link.
extern "C" ssize_t readlinkat(int dir, const char* path, char* buffer, size_t size) {
  if (strcmp(path, kLongLink) != 0) return syscall(SYS_readlinkat, dir, path, buffer, size);
  memset(buffer, 'x', size);
  return static_cast<ssize_t>(size);
}

TEST(ALinkThatWasCutShortIsWithheld) {
  std::string target;
  CHECK(ReadLink(AT_FDCWD, kLongLink, target).code == ENAMETOOLONG && target.empty());
}

TEST(AMarkThatTheKernelDropsIsNotReportedAsSet) {
  const Child child;
  Error error;
  std::thread([&] {
    if (DropNewLimits()) error = WriteMark(child.pid, 1);
  }).join();
  CHECK(error.code == EOVERFLOW);
  CHECK(!WriteMark(child.pid, 1));
}

TEST(TheHostHasAScope) {
  Host host;
  CHECK(!ReadHost(host) && host.has_start_times && !host.name_space.empty());
}

TEST(ATableLargeEnoughForHelperThreadsHasEveryRow) {
  const std::vector<Child> children(200);
  const std::unique_ptr<char, decltype(&free)> cwd(getcwd(nullptr, 0), free);
  const Table table = Read(Ask(Scope::kAll, {}, kUid | kThreads | kRss | kArgv | kExe | kCwd));
  const Row& self = RowOf(table, getpid());
  CHECK(!self.argv.empty() && !self.exe.empty());
  for (const Child& child : children) {
    const Row& row = RowOf(table, child.pid);
    CHECK(row.ppid == getpid() && row.uid == geteuid() && row.threads == 1 && row.rss_bytes > 0);
    CHECK(row.argv == self.argv && row.exe == self.exe && row.cwd == cwd.get());
  }
}

TEST(ASignalReachesOnlyTheProcessThatWasNamed) {
  const Child child;
  const uint64_t start = RowOf(Read(Ask(Scope::kTrees, {getpid()})), child.pid).start;
  std::unique_ptr<Process> process;
  CHECK(OpenProcess(child.pid, start + 1, process).code == ESRCH);
  CHECK(!OpenProcess(child.pid, start, process) && !process->Signal(SIGTERM));
  CHECK(child.FatalSignal() == SIGTERM);
  bool exited = false;
  CHECK(!process->HasExited(exited) && exited);
}

TEST(AnExitIsReported) {
  const Child child;
  const uint64_t start = RowOf(Read(Ask(Scope::kPids, {child.pid})), child.pid).start;
  std::unique_ptr<Process> process;
  std::unique_ptr<ExitQueue> queue;
  CHECK(!OpenProcess(child.pid, start, process) && !OpenExitQueue(queue));
  CHECK(!queue->Add(*process, 7) && kill(child.pid, SIGKILL) == 0);
  std::vector<uint32_t> ids;
  while (ids.empty()) CHECK(!queue->Wait(ids));
  CHECK(ids == std::vector<uint32_t>{7});
  queue->Remove(*process, 7);
}

TEST(ASamplerSeesADeath) {
  const Child child;
  const auto sampler = OpenSampler(Ask(Scope::kAll, {}), kUnknown);
  const Table* table = nullptr;
  CHECK(sampler && !sampler->Read(table) && RowOf(*table, child.pid).state != State::kZombie);
  CHECK(kill(child.pid, SIGKILL) == 0 && child.FatalSignal() == SIGKILL);
  CHECK(!sampler->Read(table) && RowOf(*table, child.pid).state == State::kZombie);
}

int main() { return harness::RunTests(harness::Passes); }
