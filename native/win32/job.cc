#include <cstddef>
#include <utility>

#include "win32/parse.h"
#include "win32/process_handle.h"

namespace proctable {
namespace {

Error SetLimits(const Handle& job, DWORD flags) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = flags;
  const BOOL done =
      SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
  return done ? Error{} : LastError("SetInformationJobObject");
}

Error Create(DWORD flags, Handle& job) {
  // Not inheritable: a second handle would keep the Job open after our death.
  job.reset(CreateJobObjectW(nullptr, nullptr));
  return job ? SetLimits(job, flags) : LastError("CreateJobObjectW");
}

// Two nested Jobs, so that a child which asks for CREATE_BREAKAWAY_FROM_JOB can start but cannot
// escape. Such a child fails to start unless its innermost Job allows breakaway, and then it leaves
// each Job up to the first that does not. So `inner_` allows it, and `job_` does not.
class JobObject final : public Job {
 public:
  JobObject(Handle job, Handle inner) : job_(std::move(job)), inner_(std::move(inner)) {}

  Error Add(Pid pid, uint64_t start) override {
    ProcessHandle process;
    if (Error error = process.Open(pid, PROCESS_SET_QUOTA | PROCESS_TERMINATE)) return error;
    if (start != 0 && start != process.start()) return {ESRCH, "OpenProcess"};
    if (AssignProcessToJobObject(job_.get(), process.get())) {
      AssignProcessToJobObject(inner_.get(), process.get());  // `job_` holds it even if this fails
      return {};
    }
    const Error error = LastError("AssignProcessToJobObject");
    // "Access denied" is also the answer for a process that is on its way out.
    DWORD exit_code = STILL_ACTIVE;
    GetExitCodeProcess(process.get(), &exit_code);
    return exit_code == STILL_ACTIVE ? error : Error{ESRCH, error.syscall};
  }

  Error Find(Pid pid, uint64_t start) override {
    ProcessHandle process;
    // Wine asks for more access than Windows does.
    Error error = process.OpenExactly(pid, start, PROCESS_QUERY_INFORMATION);
    if (error.code == EPERM) error = process.OpenExactly(pid, start);
    if (error) return error;
    BOOL is_inside = FALSE;
    if (!IsProcessInJob(process.get(), job_.get(), &is_inside)) return LastError("IsProcessInJob");
    return is_inside ? Error{} : Error{ESRCH, "IsProcessInJob"};
  }

  Error List(std::vector<Pid>& pids) override {
    using IdList = JOBOBJECT_BASIC_PROCESS_ID_LIST;
    constexpr size_t kHeaderWords = offsetof(IdList, ProcessIdList) / sizeof(ULONG_PTR);
    for (size_t capacity = 64;; capacity *= 4) {
      std::vector<ULONG_PTR> words(kHeaderWords + capacity);
      auto* const list = reinterpret_cast<IdList*>(words.data());
      const auto size = static_cast<DWORD>(words.size() * sizeof(ULONG_PTR));
      if (!QueryInformationJobObject(job_.get(), JobObjectBasicProcessIdList, list, size,
                                     nullptr)) {
        if (GetLastError() == ERROR_MORE_DATA) continue;
        return LastError("QueryInformationJobObject");
      }
      if (list->NumberOfProcessIdsInList >= capacity) continue;
      for (size_t i = 0; i < list->NumberOfProcessIdsInList; i++) {
        pids.push_back(static_cast<Pid>(words[kHeaderWords + i]));
      }
      return {};
    }
  }

  Error ReadCpuTime(double& ms) override {
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION totals{};
    if (!QueryInformationJobObject(job_.get(), JobObjectBasicAccountingInformation, &totals,
                                   sizeof totals, nullptr)) {
      return LastError("QueryInformationJobObject");
    }
    const auto ticks = totals.TotalUserTime.QuadPart + totals.TotalKernelTime.QuadPart;
    ms = static_cast<double>(ticks) / kTicksPerMs;
    return {};
  }

  Error Terminate() override {
    const BOOL done = TerminateJobObject(job_.get(), kKilledExitCode);
    return done ? Error{} : LastError("TerminateJobObject");
  }

  Error Disarm() override { return SetLimits(job_, 0); }

 private:
  Handle job_;
  Handle inner_;
};

}  // namespace

Error OpenJob(std::unique_ptr<Job>& job) {
  Handle outer, inner;
  if (Error error = Create(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, outer)) return error;
  if (Error error = Create(JOB_OBJECT_LIMIT_BREAKAWAY_OK, inner)) return error;
  job = std::make_unique<JobObject>(std::move(outer), std::move(inner));
  return {};
}

}  // namespace proctable
