// The Linux back end on the real kernel, without Node. test/package/musl.test.mjs builds it for
// musl, whose threads have small stacks and whose headers lack some of glibc's calls.
#include "backend.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "../harness.h"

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

}  // namespace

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
