#include "support.h"

static Proc& ForkSetuid(int pid) {
  Proc& proc = Fork(1, pid);
  proc.uid = 0;
  return proc;
}

TEST(OnlyTheSameLiveProcessOpens) {
  std::unique_ptr<Process> process;
  for (const Proc* proc : {&Fork(1, 10), &ForkSetuid(11)}) {
    CHECK(OpenProcess(proc->pid, proc->start + 1, process).code == ESRCH);
    Exit(proc->pid);
    CHECK(OpenProcess(proc->pid, proc->start, process).code == ESRCH);
  }
  CHECK(OpenProcess(0, procs[0].start, process).code == EINVAL);
}

TEST(AnExecBetweenCheckAndSignalIsFollowed) {
  for (const Proc* proc : {&Fork(1, 10), &ForkSetuid(11)}) {
    Before("token", [=] { Exec(proc->pid); });
    CHECK(!Open(*proc)->Signal(SIGHUP) && proc->signals == Ints{SIGHUP});
  }
  CHECK(calls["token"] == 4 && calls["kill"] == 0);
}

static void KeepExecuting() {
  Exec(10);
  Before("token", KeepExecuting);
}

TEST(EndlessExecsAreNotGone) {
  const auto process = Open(Fork(1, 10));
  KeepExecuting();
  CHECK(process->Signal(SIGKILL).code == EAGAIN);
}

TEST(ReuseAtAnyStepHitsNoStranger) {
  for (const char* step : {"info18", "info17", "pid", "token"}) {
    const auto process = Open(ForkSetuid(10));
    Before(step, [] { Recycle(10).uid = 0; });
    CHECK(process->Signal(SIGKILL).code == ESRCH && procs[10].signals.empty());
    Reap(10);
  }
}

TEST(OlderSystemsCheckAndThenKill) {
  has_token_signals = false;
  Host host;
  CHECK(!ReadHost(host) && !host.race_free_signals);
  const auto process = Open(Fork(1, 10));
  CHECK(!process->Signal(SIGHUP) && procs[10].signals == Ints{SIGHUP});
  Recycle(10);
  CHECK(process->Signal(SIGKILL).code == ESRCH && procs[10].signals.empty());
}

TEST(DenialComesFromTheSignal) {
  const auto launchd = Open(procs[1]);
  CHECK(launchd->Signal(0).code == EPERM && launchd->Signal(SIGHUP).code == EPERM);
  CHECK(!Open(Fork(1, 10))->Signal(0));
}

TEST(ExitingIsNotYetExited) {
  for (Proc* proc : {&Fork(1, 10), &ForkSetuid(11)}) {
    const auto process = Open(*proc);
    bool exited;
    proc->life = kUnfindable;
    CHECK(!process->HasExited(exited) && !exited && !process->Signal(SIGKILL));
    Exit(proc->pid);
    CHECK(!process->HasExited(exited) && exited && process->Signal(0).code == ESRCH);
  }
}

TEST(ASandboxDoesNotMakeAProcessGone) {
  const auto process = Open(Fork(1, 10));
  failures = {{"info17", EPERM}, {"info18", EPERM}};
  CHECK(!process->Signal(SIGHUP));
  failures["pid"] = EACCES;
  bool exited;
  CHECK(process->HasExited(exited).code == EACCES && process->Signal(SIGHUP).code == EACCES);
  CHECK(procs[10].signals == Ints{SIGHUP});
}

TEST(AGroupOfZombiesIsDenied) {
  Setsid(Fork(1, 10).pid);
  CHECK(!SignalGroup(10, SIGKILL) && SignalGroup(10, 0).code == EPERM);
  Reap(10);
  CHECK(SignalGroup(10, 0).code == ESRCH);
  for (const int pgid : {-1, 0, 1}) CHECK(SignalGroup(pgid, SIGKILL).code == EINVAL);
}
