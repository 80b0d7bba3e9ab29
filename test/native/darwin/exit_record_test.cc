#include <sys/resource.h>

#include "support.h"

namespace {

std::unique_ptr<ExitRecord> OpenRecord(const Proc& proc) {
  std::unique_ptr<ExitRecord> record;
  CHECK(!OpenExitRecord(proc.pid, proc.start, record));
  return record;
}

bool Tells(ExitRecord& record, ExitStatus::Kind kind, uint32_t value = 0) {
  ExitStatus status;
  return !record.Read(status) && status.kind == kind && status.value == value;
}

}  // namespace

TEST(AStatusOutlastsReapingAndReuse) {
  const auto exits = OpenRecord(Fork(1, 100));
  const auto dies = OpenRecord(Fork(1, 101));
  procs.at(100).wait_status = 7 << 8;
  procs.at(101).wait_status = SIGSEGV | 0x80;  // with a core dump
  Reap(101);
  Reap(100);
  Fork(1, 100);
  CHECK(Tells(*exits, ExitStatus::kExited, 7) && Tells(*exits, ExitStatus::kExited, 7));
  CHECK(Tells(*dies, ExitStatus::kSignalled, SIGSEGV));
}

TEST(AnExitCodeBeyondAByteIsItsLowByte) {
  int pid = 100;
  for (const int code : {256, 257, -1, 1 << 24}) {
    Proc& proc = Fork(1, pid++);
    Proc& setuid = Fork(1, pid++);
    setuid.uid = 0;
    proc.wait_status = setuid.wait_status = static_cast<int>(static_cast<uint32_t>(code) << 8);
    const auto early = OpenRecord(proc);
    const auto of_setuid = OpenRecord(setuid);
    Exit(proc.pid);
    Exit(setuid.pid);
    const auto of_zombie = OpenRecord(proc);
    for (ExitRecord* record : {early.get(), of_setuid.get(), of_zombie.get()}) {
      CHECK(Tells(*record, ExitStatus::kExited, code & 0xff));
    }
  }
}

TEST(AnotherUsersExitCodeBeyondAByteIsWithheld) {
  Proc& proc = Fork(1, 100);
  proc.uid = proc.real_uid = 0;
  proc.wait_status = 256 << 8;
  const auto record = OpenRecord(proc);
  Exit(100);
  CHECK(Tells(*record, ExitStatus::kWithheld));
}

TEST(AStatusIsNotTakenFromAPidsNextHolder) {
  Fork(1, 100).wait_status = 256 << 8;
  Exit(100);
  const auto record = OpenRecord(procs.at(100));
  Before("info18", [] {
    Recycle(100).wait_status = 3 << 8;
    Exit(100);
  });
  CHECK(Tells(*record, ExitStatus::kWithheld));
}

TEST(AStatusIsPendingUntilTheExitIsOver) {
  Proc& proc = Fork(1, 100);
  proc.life = kUnfindable;
  proc.wait_status = 3 << 8;
  const auto record = OpenRecord(proc);
  CHECK(Tells(*record, ExitStatus::kPending));
  Exit(100);
  CHECK(Tells(*record, ExitStatus::kExited, 3));
}

TEST(AnotherUsersStatusIsKnownOnlyOfAZombie) {
  Proc& proc = Fork(1, 100);
  proc.uid = proc.real_uid = 0;
  proc.wait_status = 3 << 8;
  const auto early = OpenRecord(proc);
  const auto late = OpenRecord(proc);
  Exit(100);
  CHECK(Tells(*early, ExitStatus::kExited, 3));
  Reap(100);
  Exit(Fork(1, 100).pid);
  CHECK(Tells(*late, ExitStatus::kWithheld));
}

TEST(NoRecordIsOpenedOfAPidsNextHolder) {
  const uint64_t start = Fork(1, 100).start;
  Before("attach", [] { Recycle(100); });
  std::unique_ptr<ExitRecord> record;
  CHECK(OpenExitRecord(100, start, record).code == ESRCH);
}

TEST(EachRecordTellsUntilDescriptorsRunOut) {
  rlimit usual;
  CHECK(getrlimit(RLIMIT_NOFILE, &usual) == 0);
  const rlimit few{64, usual.rlim_max};
  CHECK(setrlimit(RLIMIT_NOFILE, &few) == 0);
  std::vector<std::unique_ptr<ExitRecord>> records;
  Error error;
  for (int pid = 100; pid < 200 && !error; pid++) {
    Proc& proc = Fork(1, pid);
    proc.wait_status = 3 << 8;
    error = OpenExitRecord(pid, proc.start, records.emplace_back());
    Reap(pid);
  }
  CHECK(setrlimit(RLIMIT_NOFILE, &usual) == 0 && error.code == EMFILE);
  records.pop_back();
  for (const auto& record : records) CHECK(Tells(*record, ExitStatus::kExited, 3));
}

TEST(AShortageIsNotAWithheldStatus) {
  Fork(1, 100).wait_status = 3 << 8;
  Exit(100);
  const auto record = OpenRecord(procs.at(100));
  ExitStatus status;
  failures["pid"] = ENOMEM;
  CHECK(record->Read(status).code == ENOMEM);
  failures.clear();
  failures["attach"] = ENOMEM;
  std::unique_ptr<ExitRecord> other;
  CHECK(OpenExitRecord(101, Fork(1, 101).start, other).code == ENOMEM);
}
