// Reads a tree without reading the whole table. Descendants come from the kernel's lists of
// children. The hard part is the orphans in the tree's groups and sessions, because the kernel has
// no list of a group's or a session's members. We prove that an id has no such members, or seek
// them among the children of the processes that adopt orphans, or ask every process for its ids.
// Orphans that bear the tree's marks or write to its streams are sought in the same places, and
// among the processes born since an earlier read.
#include <fcntl.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <set>

#include "backend.h"
#include "linux/mark.h"
#include "linux/pidfd.h"
#include "linux/tree.h"
#include "posix/streams.h"

namespace proctable {
namespace {

constexpr Pid kInit = 1;
constexpr int kMaxRounds = 8;

bool HasNoGroup(Pid id) { return id > kInit && kill(-id, 0) < 0 && errno == ESRCH; }

bool CallerAdoptsOrphans() {
  int is_subreaper = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper, 0, 0, 0);
  return is_subreaper || getpid() == kInit;
}

// A process that the walk has not reached. Asking for these ids costs a tenth of reading its row.
struct Candidate {
  Pid pid;
  Pid pgid;
  Pid sid;
  Pid marked;  // the process whose mark it bears, or kUnknown
};

// The PIDs of the walk that may also be the group or session of a process outside it.
struct OpenIds {
  // Sessions that a member founded, and the groups in them. Only that member's descendants can be
  // in these, so any that the walk missed are orphans.
  std::vector<Pid> in_our_sessions;
  // Whether there is any other such id, as when a member leads a shell's job. Any process in the
  // shell's session may have joined that group, so every process must be asked.
  bool has_others = false;
};

class KinReader {
 public:
  KinReader(const Procfs& proc, const Query& query, const TraceSearch& traces, Table& table)
      : proc_(proc),
        query_(query),
        traces_(traces),
        table_(table),
        pass_(proc, query, table),
        walk_(proc, pass_) {}

  Error Read(OrphanSearch search, std::vector<Pid>& partly_searched) {
    const Pid last_pid = proc_.LastPid();
    if (last_pid == 0) return kNeedsFullPass;
    std::vector<Pid> used;
    std::copy_if(query_.pids.begin(), query_.pids.end(), std::back_inserter(used),
                 [this](Pid id) { return !IsUnused(proc_, id); });
    if (Error error = Follow(std::move(used))) return error;
    if (Error error = ReadAncestry(getpid(), callers_ancestry_)) return error;

    OrphanSearch among_old = traces_.among_old;
    if (const Pid after = traces_.newborns_after) {
      if (!AreFewEnoughToTry(after, last_pid)) {
        among_old = OrphanSearch::kEverywhere;
      } else if (Error error = SearchNewborns(after, last_pid)) {
        return error;
      }
    }
    OpenIds open = FindOpenIds();
    const bool has_open_ids = open.has_others || !open.in_our_sessions.empty();
    if ((search == OrphanSearch::kAdopters && has_open_ids) ||
        (among_old != OrphanSearch::kNowhere && MayHaveLeftTraces())) {
      if (Error error = SearchAdopters(among_old != OrphanSearch::kNowhere)) return error;
      open = FindOpenIds();
    }
    if (open.has_others || among_old == OrphanSearch::kEverywhere ||
        (search == OrphanSearch::kEverywhere && !open.in_our_sessions.empty())) {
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

  // Reads a process and its ancestors, and adds them to `ancestry` unless they are in it.
  Error ReadAncestry(Pid pid, std::vector<Pid>& ancestry) {
    while (pid > 0 && std::find(ancestry.begin(), ancestry.end(), pid) == ancestry.end()) {
      if (Error error = pass_.Find(pid) ? Error{} : pass_.Reread(pid)) return error;
      const Row* const row = pass_.Find(pid);
      // This ancestor has just died, so the ones above it cannot be found.
      if (!row) return kNeedsFullPass;
      ancestry.push_back(pid);
      pid = row->ppid;
    }
    return {};
  }

  OpenIds FindOpenIds() const {
    std::map<Pid, Pid> session_of;
    for (const Row& row : table_.rows) session_of[row.pgid] = session_of[row.sid] = row.sid;
    OpenIds open;
    for (const Pid id : walk_.visited()) {
      const auto seen = session_of.find(id);
      if (seen != session_of.end() && walk_.Has(seen->second)) {
        open.in_our_sessions.push_back(id);
      } else {
        // A process can never leave a session that it founded. So if this one is alive in another
        // session, its PID can only be the id of a group.
        open.has_others |= pass_.Find(id) ? !HasNoGroup(id) : !IsUnused(proc_, id);
      }
    }
    return open;
  }

  // Whether `marked` is one of the tree's processes. The walk leaves out the PIDs that are no
  // longer in use, but descendants may still bear those processes' marks.
  bool IsOurMark(Pid marked) const {
    const auto is_among = [marked](const std::vector<Pid>& pids) {
      return std::binary_search(pids.begin(), pids.end(), marked);
    };
    return walk_.Has(marked) || is_among(query_.pids) || is_among(traces_.marked);
  }

  // Whether older orphans are worth seeking by their traces. They are not if the tree has no
  // streams, none of its processes is marked, and none of the query's has gone.
  bool MayHaveLeftTraces() const {
    const auto is_marked = [this](const Row& row) { return IsOurMark(MarkedPid(row.mark)); };
    const auto is_gone = [this](Pid pid) { return !pass_.Find(pid); };
    return !traces_.streams.empty() ||
           std::any_of(query_.pids.begin(), query_.pids.end(), is_gone) ||
           std::any_of(table_.rows.begin(), table_.rows.end(), is_marked);
  }

  // Tries the PIDs in the order of birth. If a parent forks and exits before we reach it, its child
  // has a later PID and is visible by the time that we try that.
  Error SearchNewborns(Pid after, Pid last) {
    std::vector<Pid> earlier, newborns;
    for (Pid pid = FirstPidToTry(after); pid <= last; pid++) {
      if (!walk_.Has(pid) && IsProcess(pid)) (pid > after ? newborns : earlier).push_back(pid);
    }
    // To find the far end of a stream the kernel scans every socket. So the streams are checked
    // only for real newborns, and not for the few earlier PIDs that are tried again.
    if (Error error = FollowCarriers(std::move(earlier))) return error;
    return FollowCarriers(std::move(newborns), traces_.streams);
  }

  // An orphan goes to its nearest ancestor that is a subreaper, or else to init. So this searches
  // the children of init and of the ancestors of the caller and the tree. It misses the few orphans
  // that go elsewhere, such as to the init of a PID namespace that they had entered.
  Error SearchAdopters(bool seeks_traces) {
    std::vector<Pid> parents{kInit};
    for (const Row& row : table_.rows) {
      if (walk_.Has(row.pid) && !walk_.Has(row.ppid)) parents.push_back(row.ppid);
    }
    std::vector<Pid> adopters = callers_ancestry_;
    for (const Pid parent : parents) {
      if (Error error = ReadAncestry(parent, adopters)) return error;
    }
    // If one of the adopters' children exits during the search, it leaves new orphans, and may make
    // the kernel skip another child in the list. A missed member of a group is noticed later, since
    // the group's id stays in use. Nothing would show a missed bearer of a trace, so for traces the
    // search is repeated until a round changes nothing.
    for (int round = 0; round < kMaxRounds; round++) {
      std::vector<Pid> children;
      if (Error error = ListChildrenOf(adopters, children)) return error;
      if (!seeks_traces) return FollowCarriers(std::move(children));
      const size_t known = walk_.visited().size();
      has_lost_candidate_ = false;
      if (Error error = FollowCarriers(std::move(children), traces_.streams)) return error;
      if (!has_lost_candidate_ && walk_.visited().size() == known) return {};
    }
    return kNeedsFullPass;
  }

  Error ListChildrenOf(const std::vector<Pid>& adopters, std::vector<Pid>& children) const {
    for (const Pid adopter : adopters) {
      if (walk_.Has(adopter) || (adopter == getpid() && !CallerAdoptsOrphans())) continue;
      // The main thread is the one that adopts.
      if (Error error = ReadChildren(proc_, adopter, 1, children)) {
        return IsShortage(error) ? error : kNeedsFullPass;
      }
    }
    return {};
  }

  Error SearchEverywhere() {
    std::vector<Pid> listed;
    if (Error error = ListPids(proc_.fd(), listed)) return error;
    return FollowCarriers(std::move(listed));
  }

  // Adds the process to `candidates_`. ESRCH if it is gone.
  Error Consider(Pid pid) {
    const Pid pgid = getpgid(pid);
    const Pid sid = pgid < 0 ? pgid : getsid(pid);
    if (sid < 0) return errno == ESRCH ? Error{ESRCH, "getsid"} : kNeedsFullPass;
    double mark = kUnknown;
    if (Error error = query_.columns & kMark ? ReadMark(proc_, pid, mark) : Error{}) return error;
    candidates_.push_back({pid, pgid, sid, MarkedPid(mark)});
    return {};
  }

  // Follows those of `pids` that write to one of `streams`, or whose group, session or mark is one
  // of ours, and repeats that for the ids which they bring in.
  Error FollowCarriers(std::vector<Pid> pids, const std::vector<int>& streams = {}) {
    std::vector<Pid> carriers;
    for (const Pid pid : pids) {
      if (walk_.Has(pid)) continue;
      const Error error = considered_.insert(pid).second ? Consider(pid) : Error{};
      if (error && error.code != ESRCH) return error;
      has_lost_candidate_ |= error.code == ESRCH;
      if (!error && !pass_.Find(pid)) carriers.push_back(pid);
    }
    if (Error error = KeepWriters(streams, carriers)) return error;
    for (;; carriers.clear()) {
      for (const auto& [pid, pgid, sid, marked] : candidates_) {
        const bool is_ours = walk_.Has(pgid) || walk_.Has(sid) || IsOurMark(marked);
        if (is_ours && !walk_.Has(pid)) carriers.push_back(pid);
      }
      if (carriers.empty()) return {};
      if (Error error = Follow(carriers)) return error;
    }
  }

  // Whether a relative born during this read leads a group in a session that is not ours. An older
  // process of that session could have joined the group, and has not been sought.
  bool HasNewbornJob() const {
    std::set<Pid> newborns;
    const auto is_kin = [&](Pid id) { return walk_.Has(id) || newborns.count(id); };
    for (size_t before = SIZE_MAX; before != newborns.size();) {
      before = newborns.size();
      for (const Row& row : table_.rows) {
        const bool is_relative = is_kin(row.ppid) || is_kin(row.pgid) || is_kin(row.sid) ||
                                 IsOurMark(MarkedPid(row.mark));
        if (walk_.Has(row.pid) || !is_relative) continue;
        newborns.insert(row.pid);
        if (row.pgid == row.pid && row.sid != row.pid && !is_kin(row.sid)) return true;
      }
    }
    return false;
  }

  const Procfs& proc_;
  const Query& query_;
  const TraceSearch& traces_;
  Table& table_;
  Pass pass_;
  Walk walk_;
  std::vector<Pid> callers_ancestry_;
  std::vector<Candidate> candidates_;
  std::set<Pid> considered_;
  bool has_lost_candidate_ = false;
};

}  // namespace

Error ReadKin(const Query& query, OrphanSearch search, const TraceSearch& traces, Table& table,
              std::vector<Pid>& partly_searched) {
  Procfs proc;
  if (Error error = proc.Open()) return error;
  if (!CanTellUnused(proc)) return kNeedsFullPass;
  if (Error error = proc.HidesProcesses(table.hidden)) return error;
  if (table.hidden) return kNeedsFullPass;
  return KinReader(proc, query, traces, table).Read(search, partly_searched);
}

}  // namespace proctable
