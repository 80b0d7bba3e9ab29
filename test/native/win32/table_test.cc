#include <algorithm>
#include <cstring>
#include <optional>

#include "../harness.h"
#include "child.h"
#include "hooks.h"
#include "reply.h"

using namespace proctable;
using namespace std::string_literals;

namespace {

constexpr Pid kUnusedPid = 0x7ffffff0;

Table Read(const Query& query = {}) {
  Table table;
  CHECK(!ReadTable(query, table));
  return table;
}

template <typename T>
std::optional<T> Find(const std::vector<T>& entries, Pid pid) {
  for (const T& entry : entries) {
    if (entry.pid == pid) return entry;
  }
  return {};
}

Row ReadOne(Pid pid, uint32_t columns = 0) {
  return Read({Scope::kPids, {pid}, columns}).rows.at(0);
}

}  // namespace

TEST(GrowsTheBufferWhileTheListGrows) {
  ULONG needed = 1 << 20;
  hooks.list = [&](void* reply, ULONG size, ULONG& length) {
    if (needed < 8 << 20) needed *= 2;
    if (size >= needed) return ReallyList(reply, size, length);
    length = needed;
    return needed == 2 << 20 ? NtStatus::kBufferTooSmall : NtStatus::kInfoLengthMismatch;
  };
  hooks.open = [](DWORD) { return ERROR_ACCESS_DENIED; };  // so Toolhelp32 cannot be what answers
  CHECK(Find(Read().rows, GetCurrentProcessId()));
}

TEST(FallsBackWhenTheListIsRefusedOrMalformed) {
  const Child child;
  ForceToolhelp();
  CHECK(Find(Read().rows, child.pid).value().start == child.start);

  hooks.list = [](void* reply, ULONG size, ULONG& length) {
    const NtStatus status = ReallyList(reply, size, length);
    length /= 2;
    return status;
  };
  CHECK(Find(Read().rows, child.pid).value().start == child.start);
}

TEST(ToolhelpChasesBirths) {
  std::optional<Child> born;
  ForceToolhelp();
  hooks.open = [&](DWORD) {
    if (!born) born.emplace();
    return 0;
  };
  const Table table = Read();
  CHECK(table.settled && Find(table.rows, born->pid).value().start == born->start);
}

TEST(ToolhelpAdmitsWhatItCouldNotPin) {
  const Child child;
  ForceToolhelp();
  hooks.open = [&](DWORD pid) { return Pid(pid) == child.pid ? ERROR_INVALID_PARAMETER : 0; };
  const Table table = Read();
  CHECK(!table.settled && !Find(table.rows, child.pid));
}

TEST(ToolhelpFailsWithoutMemory) {
  ForceToolhelp();
  hooks.open = [](DWORD) { return ERROR_NO_SYSTEM_RESOURCES; };
  Table table;
  CHECK(ReadTable({}, table).code == ENOMEM);
}

TEST(AProcessThatWillNotOpenIsNeverMissing) {
  const Child child(0);
  const Row row = ReadOne(child.pid, ~uint32_t{0});
  CHECK(row.start == child.start && row.argv.empty() && row.exe.empty() && row.cwd.empty());
  CHECK(row.env.empty() && row.user.empty() && row.nice == kUnknownNice && row.descriptors > 0);

  ForceToolhelp();
  const Table table = Read({Scope::kTrees, {Pid(GetCurrentProcessId())}});
  CHECK(Find(table.unreadable, child.pid).value().ppid == Pid(GetCurrentProcessId()));
}

TEST(OnePidNeedsNoList) {
  const Child child;
  const Row listed = Find(Read().rows, child.pid).value();
  int lists = 0;
  hooks.list = [&](void*, ULONG, ULONG&) { return lists++, NtStatus::kNotImplemented; };
  const Row row = ReadOne(child.pid);
  CHECK(row.start == listed.start && row.ppid == listed.ppid && row.name == listed.name);
  CHECK(Read({Scope::kPids, {child.pid + 1, kUnusedPid}}).rows.empty());
  CHECK(lists == 0);
}

TEST(TheListOpensNothingUnasked) {
  int opens = 0;
  hooks.open = [&](DWORD) { return opens++, 0; };
  const uint32_t opened = kArgv | kExe | kCwd | kEnv | kUser | kNice;
  CHECK(!Read({Scope::kAll, {}, ~opened}).rows.empty() && opens == 0);
}

TEST(ANamedProcessIsAZombieWhileItIsHeld) {
  Child child;
  child.End(STILL_ACTIVE);
  CHECK(ReadOne(child.pid).state == State::kZombie && ReadOne(child.pid).start == child.start);
  CHECK(ReadOne(child.pid, kThreads).state == State::kZombie);
  CHECK(Read({Scope::kTrees, {child.pid}}).rows.at(0).state == State::kZombie);
}

TEST(NoThreadsIsNoProofOfDeath) {
  Child live, dead;
  const Child closed(0);
  dead.End();
  FakeList({{live.pid, 0, live.start, u"", {}},
            {dead.pid, 0, dead.start, u"", {}},
            {closed.pid, 0, closed.start, u"", {}}});
  const Table table = Read();
  CHECK(Find(table.rows, live.pid).value().state != State::kZombie);
  CHECK(Find(table.rows, closed.pid).value().state != State::kZombie);
  CHECK(Find(table.rows, dead.pid).value().state == State::kZombie);
}

TEST(AProcessWithNoCreationTimeYetIsABirthUnderWay) {
  FakeList({{8, 0, 1, u"parent", {Thread(5)}},
            {12, 8, 0x5555555555555555, u"", {Thread(5)}},
            {16, 0, 1, u"other", {Thread(5)}}});
  const Table all = Read();
  CHECK(all.rows.size() == 2 && !Find(all.rows, 12) && !all.settled);
  CHECK(!Read({Scope::kTrees, {8}}).settled && Read({Scope::kTrees, {16}}).settled);
}

TEST(SortsRowsAndKeepsTheLaterHolderOfAPid) {
  FakeList({{12, 0, 1, u"old", {Thread(5)}},
            {8, 0, 2, u"", {Thread(5)}},
            {12, 0, 3, u"new", {Thread(5)}}});
  const Table table = Read();
  CHECK(table.rows.size() == 2 && table.rows[0].pid == 8 && table.rows[1].name == "new");
}

TEST(ATreeSurvivesACycleAndLeavesOutTheRest) {
  FakeList(
      {{8, 12, 1, u"", {Thread(5)}}, {12, 8, 2, u"", {Thread(5)}}, {16, 4, 3, u"", {Thread(5)}}});
  CHECK(Read({Scope::kTrees, {8}}).rows.size() == 2);
}

TEST(ColumnsNeverComeFromALaterHolderOfThePid) {
  const Child child;
  const Query query = {Scope::kAll, {}, kArgv | kExe | kCwd | kEnv | kUser | kNice};
  FakeList({{child.pid, 0, child.start, u"", {Thread(5)}}});
  Row row = Read(query).rows.at(0);
  CHECK(row.argv == "child\0idle\0"s && !row.exe.empty() && row.cwd == "C:\\");
  CHECK(!row.env.empty() && !row.user.empty() && row.nice == 0);

  FakeList({{child.pid, 0, child.start - 1, u"", {Thread(5)}}});
  row = Read(query).rows.at(0);
  CHECK(row.argv.empty() && row.exe.empty() && row.cwd.empty());
  CHECK(row.env.empty() && row.user.empty() && row.nice == kUnknownNice);
}

TEST(TheCommandLineNeedsNoAccessToMemory) {
  const Child child(PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE);
  hooks.query = [](HANDLE process, ProcessInfo info, void* reply, ULONG size) {
    if (info != ProcessInfo::kCommandLine) return ReallyQuery(process, info, reply, size);
    auto* line = static_cast<NtString<void*>*>(reply);
    *line = {6, 8, std::memcpy(line + 1, u"a b", 8)};
    return NtStatus::kSuccess;
  };
  const Row row = ReadOne(child.pid, kArgv | kCwd);
  CHECK(row.argv == "a\0b\0"s && row.cwd.empty());
}
