#include "support.h"

static Ints PidsOf(const Table& table) {
  Ints pids;
  for (const Row& row : table.rows) pids.push_back(row.pid);
  return pids;
}

TEST(HostNamesTheBootOrFails) {
  Host host;
  CHECK(!ReadHost(host) && host.race_free_signals && host.ticks_per_ms == 1000);
  CHECK(host.boot == "0a1b2c3d4e5f60718293a4b5c6d7e8f9" && host.name_space.empty());
  failures["kern.bootsessionuuid"] = ENOMEM;
  CHECK(ReadHost(host).code == ENOMEM);
}

TEST(ASandboxCostsOnlyTheBoot) {
  EnterSandbox();
  Host host;
  CHECK(!ReadHost(host) && host.boot.empty());
  for (int pid = 10; pid < 50; ++pid) Fork(1, pid);
  Before("pid", [] {
    Fork(49, 50);
    Reap(49);
  });
  const Table table = Read(Scope::kAll, {}, kCpuTime);
  CHECK(table.settled && table.rows.size() == 41 && table.rows.back().pid == 50);
  CHECK(table.rows.back().cpu_time_ms == 1500);
}

TEST(RowsTellEveryStageOfLife) {
  Setsid(Fork(1, 10).pid).name = "a-name-of-more-than-sixteen";
  for (const Life life : {kLive, kStopped, kUnfindable, kZombie}) Fork(10, 20 + life).life = life;
  const auto rows = Read().rows;
  CHECK(rows.size() == 6 && rows[1].name == "a-name-of-more-t" && rows[1].sid == 10);
  CHECK(rows[2].ppid == 10 && rows[2].pgid == 10 && rows[2].sid == 10 && !rows[2].exiting);
  CHECK(rows[2].start == procs[20].start && rows[3].state == State::kStopped);
  CHECK(rows[4].exiting && rows[4].state != State::kZombie);
  CHECK(rows[5].state == State::kZombie && rows[5].pgid == 10 && rows[5].sid == kUnknown);
}

TEST(BuffersGrowWithTheTable) {
  const auto burst = [](int first, int count) {
    return [=] {
      for (int i = 0; i < count; ++i) Fork(1, first + i);
    };
  };
  Before("all", burst(100, 200));
  Before("listpids", burst(1000, 300));
  CHECK(Read().rows.size() == 501);
}

TEST(AFailedReadIsNoTable) {
  Table table;
  for (const int failure : {ENOMEM, -1}) {
    failures["all"] = failure;
    CHECK(ReadTable({}, table).code == (failure > 0 ? failure : EIO));
  }
  for (const char* other_way : {"listpids", "pid"}) {
    failures = {{"all", EPERM}, {other_way, EPERM}};
    CHECK(ReadTable({}, table).code == EPERM);
  }
}

static void Hop(int from, int to) {
  Before("fill", [=] {
    Fork(from, from + 1);
    Reap(from);
    if (from + 1 < to) Hop(from + 1, to);
  });
}

TEST(ALineageCannotHideByForking) {
  Setsid(Fork(1, 10).pid);
  Hop(10, 15);
  Table table = Read();
  CHECK(PidsOf(table) == Ints{1, 15} && table.settled);
  Hop(15, 20);
  CHECK(PidsOf(Read(Scope::kGroup, {10})) == Ints{20});
  Hop(20, 1000);
  CHECK(!Read().settled);
}

TEST(ALineageCannotHideWhileSessionsAreRead) {
  Setsid(Fork(1, 10).pid);
  Fork(10, 20).pgid = 15;
  const auto hop = [](int from) {
    return [=] {
      Fork(from, from + 1);
      Reap(from);
    };
  };
  Before("getsid", hop(20));
  Table table = Read();
  CHECK(table.settled && table.rows.back().pid == 21 && table.rows.back().sid == 10);
  Before("getsid", [=] { Before("pid", hop(21)); });
  table = Read();
  CHECK(table.settled && table.rows.back().pid == 22 && table.rows.back().sid == 10);
}

TEST(BirthsAreChasedWithoutListpids) {
  failures["listpids"] = EPERM;
  Fork(1, 10);
  Hop(10, 11);
  CHECK(PidsOf(Read()) == Ints{1, 11});
}

TEST(AStaleParentIsReadAgain) {
  Fork(1, 10);
  Before("fill", [] { Fork(10, 11); });
  Before("listpids", [] {
    Fork(1, 12).ppid = 13;  // as if filled just before 13 was reaped
    Before("pid", [] { Before("listpids", [] { procs[12].ppid = 1; }); });
  });
  CHECK(Read().rows.at(3).ppid == 1);
}

TEST(AYoungerParentCanBeTrue) {
  Fork(1, 10).ppid = 11;
  Fork(1, 11);
  const Table table = Read();
  CHECK(table.settled && table.rows[1].ppid == 11);
}

TEST(ScopesSelect) {
  Setsid(Fork(1, 10).pid);
  Fork(10, 12);
  Fork(12, 11);
  for (int pid = 100; pid < 140; ++pid) Fork(1, pid);
  CHECK(PidsOf(Read(Scope::kTrees, {10, 12, 99}, kArgv)) == Ints{10, 11, 12});
  CHECK(calls["procargs"] == 3);
  CHECK(PidsOf(Read(Scope::kPids, {11, 99})) == Ints{11});
  Ints many;
  for (int pid = 110; pid < 200; ++pid) many.push_back(pid);
  calls.clear();
  CHECK(Read(Scope::kPids, many).rows.size() == 30 && calls["pid"] == 0);
  procs[10].pgid = 1;
  CHECK(PidsOf(Read(Scope::kGroup, {10})) == Ints{10, 11, 12});
  CHECK(Read(Scope::kGroup, {99}).rows.empty());
}
