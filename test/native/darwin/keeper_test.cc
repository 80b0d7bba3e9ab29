// Whom a keeper takes for members on macOS, where it adopts nobody.
#include <unistd.h>

#include "keeper/members.cc"
#include "keeper/traces.cc"
#include "support.h"
#pragma push_macro("__linux__")
#undef __linux__
#include "keeper/orphans.cc"
#pragma pop_macro("__linux__")

constexpr uint64_t kOwnSocketId = 0xfeed;

// Beyond any PID that Linux gives to the test itself.
constexpr int kCommand = 6000000, kJob = kCommand + 1, kOther = kCommand + 2;

static Members StartCommand(Traces traces = {}) {
  if (!procs.count(getpid())) Fork(1, getpid());
  traces.Begin(kCommand, Fork(getpid(), kCommand).start, false);
  return Members(false, std::move(traces));
}

TEST(AZombieLeadsToTheOrphansThatItLeftAfterAnExec) {
  tells_original_parents = true;
  Members members = StartCommand();
  members.Look();
  Exec(kCommand);
  Fork(kCommand, kJob);
  Fork(1, kOther);
  Exit(kCommand);
  CHECK(members.Look());
  CHECK(members.Shows(kJob) && !members.Shows(kOther) && !members.AreGone());
  CHECK(members.ListStrays() == std::vector<int64_t>{kJob, int64_t(procs[kJob].start)});
  Reap(kJob);
  members.Look();
  CHECK(members.AreGone());
}

TEST(TheTagLeadsToAnOrphanWhoseParentWasNeverSeen) {
  tells_original_parents = false;
  Traces traces;
  const int tag = kLowestTagNumber;
  Fork(1, getpid()).sockets[tag].id = kOwnSocketId;
  traces.LayTag();
  Fork(1, kOther).sockets[tag].id = kOwnSocketId;  // older than the command
  Members members = StartCommand(std::move(traces));
  Fork(1, kJob).sockets[tag].id = kOwnSocketId;
  Fork(1, kOther + 1).sockets[tag].id = kOwnSocketId + 1;
  members.Look();
  CHECK(members.Shows(kJob) && !members.Shows(kOther) && !members.Shows(kOther + 1));
}

TEST(AStreamLeadsOnlyToOrphansAndOnlyWhileItIsHeld) {
  Traces traces;
  Fork(1, getpid()).sockets[STDOUT_FILENO].id = kOwnSocketId;
  traces.HoldStream(STDOUT_FILENO);
  Fork(1, kOther);
  Members members = StartCommand(std::move(traces));
  Fork(1, kJob).sockets[STDOUT_FILENO].id = kOwnSocketId;
  Fork(kOther, kOther + 1).sockets[STDOUT_FILENO].id = kOwnSocketId;
  members.Look();
  CHECK(members.Shows(kJob) && !members.Shows(kOther + 1));
  Reap(kJob);
  members.Look();
  Fork(1, kOther + 2).sockets[STDOUT_FILENO].id = kOwnSocketId;  // a new socket with the old id
  members.Look();
  CHECK(!members.Shows(kOther + 2));
}

TEST(ALookAsksNobodyForItsStateAndAStrangerOnlyOnceForItsMark) {
  Members members = StartCommand();
  for (int pid = kOther; pid < kOther + 20; pid++) Fork(1, pid);
  members.Look();
  calls.clear();
  members.Look();
  CHECK(calls["info" + std::to_string(PROC_PIDTASKINFO)] == 0);
  CHECK(calls["info17"] == 1);
}
