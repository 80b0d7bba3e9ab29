// Reads a tree at a cost that follows the tree. Descendants come from the kernel's lists of
// children. The hard part is whoever else is in the tree's groups and sessions, as nothing lists
// those: they are shown not to exist, or sought where orphans go, or sought everywhere.
#include <fcntl.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <unordered_map>
#include <unordered_set>

#include "backend.h"
#include "linux/tree.h"

namespace proctable {
namespace {

constexpr Pid kInit = 1;

// Whether no process, thread, group or session has this number. F_SETOWN looks a number up in all
// those roles at once. It has no other effect on a file that never sends SIGIO.
bool IsUnused(const Procfs& proc, Pid id) {
  return fcntl(proc.fd(), F_SETOWN, id) < 0 && errno == ESRCH;
}

// Old kernels accept any number. gVisor calls one unused although a group still has it, and is told
// apart by a file that every Linux has.
bool CanTellUnused(const Procfs& proc) {
  return IsUnused(proc, INT32_MAX) && faccessat(proc.fd(), "self/personality", F_OK, 0) == 0;
}

bool HasNoGroup(Pid id) { return id > kInit && kill(-id, 0) < 0 && errno == ESRCH; }

bool CallerAdoptsOrphans() {
  int is_subreaper = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper, 0, 0, 0);
  return is_subreaper || getpid() == kInit;
}

// A process outside the walk. Its two ids cost a twentieth of its row.
struct Candidate {
  Pid pid;
  Pid pgid;
  Pid sid;
};

// The ids that someone outside the walk may carry.
struct OpenIds {
  // A session of ours, or a group in one. All in it descend from its leader, or did.
  std::vector<Pid> in_our_sessions;
  // Any other, such as the group of a shell's job: anyone in the shell's session may have joined.
  bool has_others = false;
};

class KinReader {
 public:
  KinReader(const Procfs& proc, const Query& query, Table& table)
      : proc_(proc), table_(table), pass_(proc, query, table), walk_(proc, pass_) {}

  Error Read(const std::vector<Pid>& ids, OrphanSearch search, std::vector<Pid>& partly_searched) {
    const Pid last_pid = proc_.LastPid();
    if (last_pid == 0) return kNeedsFullPass;
    std::vector<Pid> used;
    std::copy_if(ids.begin(), ids.end(), std::back_inserter(used),
                 [this](Pid id) { return !IsUnused(proc_, id); });
    if (Error error = Follow(std::move(used))) return error;

    std::vector<Pid> adopters;
    if (Error error = ReadLine(getpid(), adopters)) return error;
    OpenIds open = FindOpenIds();
    if (search == OrphanSearch::kAdopters && (open.has_others || !open.in_our_sessions.empty())) {
      if (Error error = SearchAdopters(std::move(adopters))) return error;
      open = FindOpenIds();
    }
    if (open.has_others || (search == OrphanSearch::kEverywhere && !open.in_our_sessions.empty())) {
      if (Error error = SearchEverywhere()) return error;
      open = {};
    }
    partly_searched = std::move(open.in_our_sessions);

    if (Error error = pass_.ChaseBirths(last_pid, {})) return error;
    return table_.unreadable.empty() && !HasNewbornJob() ? Error{} : kNeedsFullPass;
  }

 private:
  Error Follow(std::vector<Pid> pids) {
    if (Error error = walk_.Add(std::move(pids))) return error;
    return walk_.Settle();
  }

  // Reads a process and its ancestors, and adds them to `line` unless they are in it.
  Error ReadLine(Pid pid, std::vector<Pid>& line) {
    while (pid > 0 && std::find(line.begin(), line.end(), pid) == line.end()) {
      if (Error error = pass_.Find(pid) ? Error{} : pass_.Reread(pid)) return error;
      const Row* const row = pass_.Find(pid);
      // It has just died, and the rest of the line cannot be told from here.
      if (!row) return kNeedsFullPass;
      line.push_back(pid);
      pid = row->ppid;
    }
    return {};
  }

  OpenIds FindOpenIds() const {
    std::unordered_map<Pid, Pid> session_of;
    for (const Row& row : table_.rows) session_of[row.pgid] = session_of[row.sid] = row.sid;
    OpenIds open;
    for (const Pid id : walk_.visited()) {
      const auto seen = session_of.find(id);
      if (seen != session_of.end() && walk_.Has(seen->second)) {
        open.in_our_sessions.push_back(id);
      } else {
        // A process that founds a session stays in it, so one that is elsewhere has founded none.
        open.has_others |= pass_.Find(id) ? !HasNoGroup(id) : !IsUnused(proc_, id);
      }
    }
    return open;
  }

  // An orphan goes to init, or to the nearest of its ancestors that has asked for orphans. That
  // misses the few that go elsewhere, such as to the init of a PID namespace that they had entered.
  Error SearchAdopters(std::vector<Pid> adopters) {
    std::vector<Pid> parents{kInit};
    for (const Row& row : table_.rows) {
      if (walk_.Has(row.pid) && !walk_.Has(row.ppid)) parents.push_back(row.ppid);
    }
    for (const Pid parent : parents) {
      if (Error error = ReadLine(parent, adopters)) return error;
    }
    std::vector<Pid> children;
    for (const Pid adopter : adopters) {
      if (walk_.Has(adopter) || (adopter == getpid() && !CallerAdoptsOrphans())) continue;
      // The main thread is the one that adopts.
      if (Error error = ReadChildren(proc_, adopter, 1, children)) {
        return IsShortage(error) ? error : kNeedsFullPass;
      }
    }
    return FollowCarriers(children);
  }

  Error SearchEverywhere() {
    std::vector<Pid> listed;
    if (Error error = ListPids(proc_.fd(), listed)) return error;
    return FollowCarriers(listed);
  }

  // Follows those of `pids` whose group or session is one of ours, which may bring in more ids.
  Error FollowCarriers(const std::vector<Pid>& pids) {
    std::vector<Candidate> candidates;
    for (const Pid pid : pids) {
      if (walk_.Has(pid)) continue;
      const Pid pgid = getpgid(pid);
      const Pid sid = pgid < 0 ? pgid : getsid(pid);
      if (sid >= 0) candidates.push_back({pid, pgid, sid});
      if (sid < 0 && errno != ESRCH) return kNeedsFullPass;
    }
    for (;;) {
      std::vector<Pid> carriers;
      for (const auto& [pid, pgid, sid] : candidates) {
        if ((walk_.Has(pgid) || walk_.Has(sid)) && !walk_.Has(pid)) carriers.push_back(pid);
      }
      if (carriers.empty()) return {};
      if (Error error = Follow(std::move(carriers))) return error;
    }
  }

  // Whether a relative born during this read leads a group that an older stranger could have
  // joined.
  bool HasNewbornJob() const {
    std::unordered_set<Pid> newborns;
    const auto is_kin = [&](Pid id) { return walk_.Has(id) || newborns.count(id); };
    for (size_t before = SIZE_MAX; before != newborns.size();) {
      before = newborns.size();
      for (const Row& row : table_.rows) {
        if (walk_.Has(row.pid) || !(is_kin(row.ppid) || is_kin(row.pgid) || is_kin(row.sid)))
          continue;
        newborns.insert(row.pid);
        if (row.pgid == row.pid && row.sid != row.pid && !is_kin(row.sid)) return true;
      }
    }
    return false;
  }

  const Procfs& proc_;
  Table& table_;
  Pass pass_;
  Walk walk_;
};

}  // namespace

Error ReadKin(const Query& query, OrphanSearch search, Table& table,
              std::vector<Pid>& partly_searched) {
  Procfs proc;
  if (Error error = proc.Open()) return error;
  if (!CanTellUnused(proc)) return kNeedsFullPass;
  if (Error error = proc.HidesProcesses(table.hidden)) return error;
  if (table.hidden) return kNeedsFullPass;
  return KinReader(proc, query, table).Read(query.pids, search, partly_searched);
}

}  // namespace proctable
