#include <algorithm>
#include <thread>

#include "../harness.h"
#include "child.h"
#include "hooks.h"

using namespace proctable;

namespace {

constexpr int kKill = 9;
constexpr DWORD kPatienceMs = 10000;

bool HasExited(Process& process) {
  bool exited = false;
  CHECK(!process.HasExited(exited));
  return exited;
}

int OpenError(Pid pid, uint64_t start) {
  std::unique_ptr<Process> process;
  return proctable::OpenProcess(pid, start, process).code;
}

std::unique_ptr<ExitQueue> OpenQueue() {
  std::unique_ptr<ExitQueue> queue;
  CHECK(!OpenExitQueue(queue));
  return queue;
}

}  // namespace

TEST(TerminatesThroughTheHandle) {
  const Child child;
  const auto process = child.Open();
  CHECK(process->IsHeld() && !process->Signal(0) && !child.ExitsWithin(50) && !HasExited(*process));
  CHECK(!process->Signal(kKill) && child.ExitsWithin(kPatienceMs) && HasExited(*process));
  CHECK(process->Signal(kKill).code == ESRCH && process->Signal(0).code == ESRCH);
}

TEST(OpensNoStranger) {
  const Child open, closed(0);
  CHECK(OpenError(open.pid, open.start + 1) == ESRCH);
  CHECK(OpenError(open.pid + 1, open.start) == ESRCH);
  CHECK(OpenError(closed.pid, closed.start + 1) == ESRCH);
}

TEST(AFailedOpenIsNotADeath) {
  const Child child;
  hooks.open = [](DWORD) { return ERROR_GEN_FAILURE; };
  CHECK(OpenError(child.pid, child.start) == EIO);

  hooks.open = [](DWORD) { return ERROR_ACCESS_DENIED; };
  ForceToolhelp();
  CHECK(OpenError(child.pid, child.start) == EPERM);
}

TEST(ExitCode259IsStillAnExit) {
  Child child;
  child.End(STILL_ACTIVE);
  const auto process = child.Open();
  CHECK(process->IsHeld() && HasExited(*process));
}

TEST(AProcessThatMayNotBeTerminatedIsStillHeld) {
  const Child child(PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE);
  const auto process = child.Open();
  CHECK(process->IsHeld() && process->Signal(0).code == EPERM);
  CHECK(process->Signal(kKill).code == EPERM && !HasExited(*process));
}

TEST(AProcessThatGrantsNoHandleIsPolled) {
  Child child(0);
  const auto process = child.Open();
  CHECK(!process->IsHeld() && process->Signal(kKill).code == EPERM && !HasExited(*process));
  CHECK(OpenQueue()->Add(*process, 1));
  child.End();
  CHECK(HasExited(*process) && process->Signal(kKill).code == ESRCH);
}

TEST(Error5IsADenialOnlyIfTheProcessLivesOn) {
  const Child child;
  hooks.terminate = [](HANDLE) { return ERROR_ACCESS_DENIED; };
  CHECK(child.Open()->Signal(kKill).code == EPERM);

  for (UINT exit_code : {0u, UINT{STILL_ACTIVE}}) {
    Child exiting;
    hooks.terminate = [&](HANDLE) { return exiting.End(exit_code), ERROR_ACCESS_DENIED; };
    CHECK(!exiting.Open()->Signal(kKill));
  }
}

TEST(ReportsEachIdOnceBeyondTheLimitOfOneWait) {
  constexpr uint32_t kCount = 3 * MAXIMUM_WAIT_OBJECTS;
  Child child;
  const auto process = child.Open();
  const auto queue = OpenQueue();
  for (uint32_t id = 1; id <= kCount; id++) CHECK(!queue->Add(*process, id));
  queue->Remove(*process, kCount);
  child.End();
  CHECK(!queue->Add(*process, kCount + 1));

  std::vector<uint32_t> ids;
  while (ids.size() < kCount) CHECK(!queue->Wait(ids));
  for (uint32_t id : ids) queue->Remove(*process, id);
  for (uint32_t id = 1; id <= kCount + 1; id++) {
    CHECK(std::count(ids.begin(), ids.end(), id) == (id != kCount));
  }
}

TEST(InterruptEndsThisWaitOrTheNext) {
  const auto queue = OpenQueue();
  std::vector<uint32_t> ids;
  queue->Interrupt();
  CHECK(!queue->Wait(ids));

  std::thread waiter([&] { (void)queue->Wait(ids); });
  const bool blocked = WaitForSingleObject(waiter.native_handle(), 50) == WAIT_TIMEOUT;
  queue->Interrupt();
  waiter.join();
  CHECK(blocked && ids.empty());
}

TEST(LeaksNoHandle) {
  const Child child;
  const auto count_handles = [] {
    // Wine's GetProcessHandleCount always answers 0.
    int count = 0;
    DWORD flags;
    for (uintptr_t value = 4; value < 4096; value += 4) {
      count += GetHandleInformation(reinterpret_cast<HANDLE>(value), &flags);
    }
    return count;
  };
  const auto work = [&] {
    Table table;
    CHECK(!ReadTable({Scope::kAll, {}, kArgv | kExe | kCwd}, table));
    CHECK(!ReadTable({Scope::kPids, {child.pid}}, table));
    CHECK(child.Open() && OpenError(child.pid, 0) == ESRCH);
  };
  const int before = count_handles();
  work();
  ForceToolhelp();
  work();
  CHECK(count_handles() <= before);
}
