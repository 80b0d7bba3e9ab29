#include "linux/sampler.h"

#include <algorithm>
#include <iterator>

#include "linux/details.h"
#include "linux/pass.h"
#include "linux/pidfd.h"

namespace proctable {
namespace {

// Every spawn copies the descriptor table, so the default stops well short of a huge limit.
constexpr int64_t kMostHandlesByDefault = 16384;

// Reads every row at every sample, through `stat` files that it keeps open. It serves the queries
// that events cannot keep exact: those with opt-in columns, and those of chosen PIDs.
class StatSampler final : public HoldingSampler {
 public:
  using HoldingSampler::HoldingSampler;

 private:
  Error Sample(const Procfs& proc) override {
    Pass pass(proc, query_, table_, &stats_);
    if (query_.scope == Scope::kPids) return HoldAndRead(proc, pass, query_.pids);

    const Pid last_pid = proc.LastPid();
    std::vector<Pid> listed;
    if (Error error = ListPids(proc.fd(), listed)) return error;
    if (Error error = HoldAndRead(proc, pass, listed)) return error;
    if (Error error = pass.ChaseBirths(last_pid, std::move(listed))) return error;
    return pass.RepairLinks();
  }

  Error HoldAndRead(const Procfs& proc, Pass& pass, const std::vector<Pid>& pids) {
    for (const Pid pid : pids) {
      if (!HoldStat(proc, pid)) break;
    }
    if (Error error = pass.Read(pids)) return error;
    for (auto held = stats_.begin(); held != stats_.end();) {
      held = pass.Find(held->first) ? std::next(held) : stats_.erase(held);
    }
    return {};
  }
};

}  // namespace

Error HoldingSampler::Read(const Table*& table) {
  table = &table_;
  Error error{ENOMEM, "malloc"};
  try {
    error = Update();
  } catch (const std::bad_alloc&) {
    // Reported as the ENOMEM above. The rows are half updated, and are dropped below.
  }
  if (!error) return {};
  const bool held_any = CountHandles() > 0;
  Reset();
  return held_any && IsShortage(error) ? ReadTable(query_, table_) : error;
}

Error HoldingSampler::Update() {
  {
    Procfs proc;
    bool hides = false;
    if (Error error = proc.Open()) return error;
    if (Error error = proc.HidesProcesses(hides)) return error;
    table_ = Table();
    if (!hides) return Sample(proc);
  }
  // Under `hidepid` no files are held, since one would go on showing a process that has become
  // hidden.
  Reset();
  return ReadTable(query_, table_);
}

bool HoldingSampler::HoldStat(const Procfs& proc, Pid pid) {
  if (stats_.count(pid)) return true;
  if (!HasRoom()) return false;
  Fd stat;
  if (Error error = OpenAt(proc.fd(), PidPath(pid, "stat").c_str(), 0, stat)) {
    return !IsShortage(error);
  }
  if (!MayHold(stat.get())) return false;
  stats_.emplace(pid, std::move(stat));
  return true;
}

void HoldingSampler::Reset() {
  Forget();
  stats_.clear();
  table_ = Table();
}

std::unique_ptr<Sampler> OpenSampler(const Query& query, int64_t max_handles) {
  if (max_handles == kUnknown) max_handles = std::min(DescriptorLimit() / 4, kMostHandlesByDefault);
  if (max_handles == 0) return nullptr;
  const bool is_base_table = query.scope == Scope::kAll && query.columns == 0;
  if (is_base_table || query.max_age_ms > 0) return OpenEventSampler(query, max_handles);
  if (query.columns & kColumnsBeyondStat) return nullptr;
  return std::make_unique<StatSampler>(query, max_handles);
}

}  // namespace proctable
