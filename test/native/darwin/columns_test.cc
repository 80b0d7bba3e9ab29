#include <set>

#include "support.h"

using namespace std::string_literals;

constexpr uint32_t kEveryColumn = ~uint32_t{0};

static Row ReadOne(int pid, uint32_t columns = kEveryColumn) {
  return Read(Scope::kPids, {pid}, columns).rows.at(0);
}

static std::string ReadVariables(int pid, std::vector<std::string> names) {
  Query query{Scope::kPids, {pid}, kEnv};
  query.env = std::move(names);
  Table table;
  CHECK(!ReadTable(query, table) && table.rows.at(0).argv.empty());
  return table.rows[0].env;
}

TEST(ColumnsAreReadOnlyWhenAsked) {
  Fork(1, 10).tpgid = 7;
  Row row = ReadOne(10, 0);
  CHECK(calls.size() == 3 && calls["getsid"] == 1 && row.uid == kUnknown && row.tpgid == kUnknown);
  row = ReadOne(10);
  CHECK(row.state == State::kSleeping && row.uid == kOurUid && row.threads == 3 && row.tpgid == 7);
  CHECK(row.gid == kOurGid && row.cpu_time_ms == 1500 && row.rss_bytes == 5ull << 30);
  CHECK(row.argv == "sh\0"s && row.exe == "/bin/sh" && row.cwd == "/tmp");
  procs[10].running = true;
  procs[10].tpgid = 100000;
  failures["hw.tbfrequency"] = failures["hw.tbfrequency_compat"] = EPERM;
  row = ReadOne(10);
  CHECK(row.state == State::kRunning && row.tpgid == kUnknown && row.cpu_time_ms == kUnknown);
}

TEST(AnotherUsersColumnsAreWithheld) {
  const Row row = ReadOne(1);
  CHECK(row.uid == 0 && row.exe == "/bin/sh" && row.argv.empty() && row.cwd.empty());
  CHECK(row.state == State::kWithheld && row.threads == kUnknown && row.rss_bytes == kUnknown);
  CHECK(row.footprint_bytes == kUnknown && row.child_cpu_time_ms == kUnknown);
  CHECK(row.read_bytes == kUnknown && row.descriptors == kUnknown && row.program == "sh");
}

TEST(OddArgumentsSurvive) {
  Proc& proc = Fork(1, 10);
  const std::string longest(900000, 'x');
  proc.argv = {"", "\xff\xfe", longest, ""};
  for (proc.exe = "/"; proc.exe.size() < 18; proc.exe += 'a') {
    CHECK(ReadOne(10).argv == "\0\xff\xfe\0"s + longest + "\0\0"s);
  }
  proc.argv.push_back(longest);
  CHECK(ReadOne(10).argv.empty());
}

TEST(NoTitleLetsArgumentsRunIntoTheEnvironment) {
  Proc& proc = Fork(1, 10);
  proc.exe = "/usr/local/bin/node";
  proc.argv = {"node", "server.js", "--port", "80"};
  constexpr size_t kLongestTitle = 24;
  for (const size_t variables : {0, 1, 5}) {
    proc.environment.assign(variables, "SECRET=1");
    for (proc.title = "t"; proc.title.size() < 30; proc.title += 't') {
      const std::string argv = ReadOne(10).argv;
      CHECK(argv.c_str() == proc.title.substr(0, kLongestTitle));
      CHECK(argv.find('=') == std::string::npos);
    }
  }
}

TEST(ArgumentsThatLookLikeVariablesAreKept) {
  Proc& proc = Fork(1, 10);
  proc.exe = "/usr/bin/make";
  for (const std::string first : {"make", "-make", "/usr/bin/make"}) {
    proc.argv = {first, "CC=cc", "V=1"};
    CHECK(ReadOne(10).argv == first + "\0CC=cc\0V=1\0"s);
  }
  proc.argv = {"renamed", "CC=cc", "all"};
  CHECK(ReadOne(10).argv == "renamed\0CC=cc\0all\0"s);
}

TEST(AStrangersValuesAreDropped) {
  const uint64_t start = Fork(1, 10).start;
  Before("getsid", [] { Recycle(10); });
  const Row row = ReadOne(10);
  CHECK(row.start == start && row.sid == kUnknown && row.argv.empty() && row.threads == kUnknown);
  CHECK(row.footprint_bytes == kUnknown && row.descriptors == kUnknown);
  CHECK(row.env.empty() && row.program.empty());
}

TEST(GroupAndSessionAgree) {
  Fork(1, 10);
  Before("getsid", [] { Setsid(10); });
  const Row row = ReadOne(10);
  CHECK(row.pgid == 10 && row.sid == 10);
}

TEST(EachColumnCostsOnlyItsOwnCalls) {
  using Calls = std::set<std::string>;
  Fork(1, 10).terminal = 3;
  const auto calls_for = [](uint32_t columns) {
    calls.clear();
    ReadOne(10, columns);
    Calls made;
    for (const auto& [name, count] : calls) made.insert(name);
    for (const char* always : {"pid", "fill", "getsid"}) made.erase(always);
    return made;
  };
  CHECK(calls_for(kUser | kNice).empty());
  CHECK(calls_for(kTty) == Calls{"devname"});
  CHECK(calls_for(kVirtual) == Calls{"info4"});
  CHECK(calls_for(kSystemTime) == Calls{"info4", "hw.tbfrequency"});
  CHECK(calls_for(kFootprint | kReadBytes | kWrittenBytes) == Calls{"rusage"});
  CHECK(calls_for(kChildCpuTime) == Calls{"rusage", "hw.tbfrequency"});
  CHECK(calls_for(kDescriptors) == Calls{"info1"});
  CHECK(calls_for(kMark | kVersion) == Calls{"info17"});
  CHECK(calls_for(kProgram) == Calls{"path"});
  CHECK(calls_for(kEnv) == Calls{"procargs", "kern.argmax"});
}

TEST(UsageIsInBytesAndMilliseconds) {
  Fork(1, 10);
  CHECK(ReadOne(10, kSystemTime).system_time_ms == 500);
  CHECK(ReadOne(10, kChildCpuTime).child_cpu_time_ms == 4500);
  CHECK(ReadOne(10, kVirtual).virtual_bytes == 400ull << 30);
  CHECK(ReadOne(10, kFootprint).footprint_bytes == 6ull << 30);
  CHECK(ReadOne(10, kReadBytes).read_bytes == 7ull << 30);
  CHECK(ReadOne(10, kWrittenBytes).written_bytes == 8ull << 30);

  failures = {{"hw.tbfrequency", EPERM}, {"hw.tbfrequency_compat", EPERM}};
  const Row row = ReadOne(10);
  CHECK(row.system_time_ms == kUnknown && row.child_cpu_time_ms == kUnknown);
}

TEST(AZombieStillTellsWhatItUsed) {
  Fork(1, 10);
  Exit(10);
  CHECK(ReadOne(10, kCpuTime).cpu_time_ms == 1500);
  const Row row = ReadOne(10);
  CHECK(row.system_time_ms == 500 && row.child_cpu_time_ms == 4500 && row.footprint_bytes == 0);
  CHECK(row.descriptors == kUnknown && row.env.empty() && row.program.empty());

  Before("rusage", [] { Recycle(10); });
  CHECK(ReadOne(10).cpu_time_ms == kUnknown);
}

TEST(TheMarkIsTheVersionThatTheParentHadAtTheFork) {
  const auto versions_of = [](int pid) { return ReadOne(pid, kMark | kVersion); };
  Fork(1, 10);
  Fork(10, 11).uid = 0;
  const double parents = versions_of(10).version;
  CHECK(parents == procs[10].id_version && versions_of(11).mark == parents);
  CHECK(ReadOne(11, 0).mark == kUnknown && ReadOne(11, 0).version == kUnknown);

  Exec(10);
  Exec(11);
  CHECK(versions_of(10).version != parents);
  Reap(10);
  CHECK(versions_of(11).ppid == 1 && versions_of(11).mark == parents);
  Exit(11);
  CHECK(versions_of(11).mark == parents && versions_of(11).version == procs[11].id_version);
}

TEST(AVersionPastTheSignBitIsNotTakenForUnknown) {
  Fork(1, 10).id_version = -1;
  Fork(10, 11);
  CHECK(ReadOne(10).version == UINT32_MAX && ReadOne(11).mark == UINT32_MAX);
}

TEST(NoMarkIsMadeUp) {
  Fork(Fork(1, 10).pid, 11);
  tells_original_parents = false;
  CHECK(ReadOne(11).mark == kUnknown && ReadOne(11).version == procs[11].id_version);
  tells_original_parents = true;

  failures["info17"] = EPERM;
  CHECK(ReadOne(11).mark == kUnknown && ReadOne(11).version == kUnknown);
  failures.clear();

  Before("info17", [] { Recycle(11); });
  const Row row = ReadOne(11);
  CHECK(row.mark == kUnknown && row.version == kUnknown);
}

TEST(DescriptorsAreCountedExactly) {
  Proc& proc = Fork(1, 10);
  for (const size_t count : {0, 3, 255, 256, 257, 20000}) {
    proc.descriptors.resize(count);
    CHECK(ReadOne(10, kDescriptors).descriptors == count);
  }
}

TEST(NamesAreThoseOfPs) {
  constexpr int kNameless = 1999999999;
  Proc& proc = Fork(1, 10);
  proc.exe = "/Applications/A.app/Contents/MacOS/a name of more than sixteen";
  proc.nice = -1;
  proc.uid = kNameless;
  proc.terminal = Fork(1, 11).terminal = 3;
  const auto rows = Read(Scope::kAll, {}, kUser | kTty | kNice | kProgram).rows;
  CHECK(rows.at(0).user == "root" && rows[0].tty.empty() && rows[0].nice == 0);
  CHECK(rows.at(1).user == "1999999999" && rows[1].nice == -1);
  CHECK(rows[1].program == "a name of more than sixteen" && rows[1].exe.empty());
  CHECK(rows[1].tty == "ttys003" && rows.at(2).tty == "ttys003" && calls["devname"] == 1);

  failures["devname"] = ENOENT;
  CHECK(ReadOne(10).tty.empty());
}

TEST(OnlyTheNamedVariablesAreKept) {
  Proc& proc = Fork(1, 10);
  proc.argv = {"sh", "RUN=argument"};
  proc.environment = {"RUN_ID=12", "RUN=a=b", "EMPTY=", "SECRET=1"};
  CHECK(ReadVariables(10, {"RUN", "UNSET", "EMPTY"}) == "=a=b\0\0=\0\0"s);
  proc.environment.clear();
  CHECK(ReadVariables(10, {"RUN"}) == "\0\0"s);
}

TEST(ATitleHidesNoVariable) {
  Proc& proc = Fork(1, 10);
  proc.argv = {"sh", "server.js", "--port", "80"};
  proc.environment = {"MallocNanoZone=0", "FIRST=1", "SECOND=2"};  // not the loader's
  for (proc.title = "t"; proc.title.size() < 30; proc.title += 't') {
    CHECK(ReadVariables(10, {"FIRST", "SECOND"}) == "=1\0=2\0\0"s);
  }
}

TEST(AnOverwrittenEnvironmentIsWithheld) {
  Proc& proc = Fork(1, 10);
  proc.exe = "/opt/bin/redis-server";
  proc.argv = {"redis-server", "--port", "6379"};
  for (const char* title : {"redis-server *:6379", "a title that fills all of its room"}) {
    proc.title = title;
    for (const char padding : {'\0', ' '}) {
      proc.environment = {std::string(40, padding)};
      CHECK(ReadVariables(10, {"RUN"}).empty());
    }
  }
  // The loader's zeroed secrets look the same, but follow arguments that name the program.
  proc.title.clear();
  proc.environment = {std::string(40, '\0')};
  CHECK(ReadVariables(10, {"RUN"}) == "\0\0"s);
}

TEST(AWithheldEnvironmentIsNotAnEmptyOne) {
  CHECK(ReadVariables(1, {"SECRET"}).empty());
  Proc& proc = Fork(1, 10);
  proc.restricted = true;
  proc.environment = {"FIRST=1", "SECOND=2", "SECRET=1"};
  CHECK(ReadVariables(10, {"SECRET"}).empty() && ReadOne(10).argv == "sh\0"s);
  // In both of these cases the kernel lets the first variable through.
  proc.argv = {"", "a"};
  CHECK(ReadVariables(10, {"SECRET"}).empty());
  proc.argv = {"sh", "a"};
  proc.title = "a title";
  CHECK(ReadVariables(10, {"SECRET"}).empty() && ReadOne(10).argv == "a ti\0"s);
}
