// The one interface that each operating system implements. Back ends are mechanism only: they know
// nothing of JavaScript, and nothing of which processes deserve a signal.
//
// Every function may be called from any thread, but one object by one thread at a time unless it
// says otherwise. Nothing throws except std::bad_alloc.
//
// Use std::map and std::set, not the unordered containers. Our time is spent in system calls, and
// libc++'s hash tables add several kB to each prebuild and make the keeper load libm.
#ifndef PROCTABLE_BACKEND_H_
#define PROCTABLE_BACKEND_H_

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "columns.h"

namespace proctable {

using Pid = int32_t;

// One vocabulary on every system: an <cerrno> value, and the call that failed. ESRCH always means
// "proven gone" and EPERM "not allowed"; a back end that cannot tell uses another code.
struct [[nodiscard]] Error {
  int code = 0;
  const char* syscall = "";
  const char* detail = "";  // a static explanation, where the code alone would puzzle

  explicit operator bool() const { return code != 0; }
};

// A shortage: this process has run out of descriptors or memory. Such a failure says nothing about
// the process that was being read.
inline bool IsShortage(const Error& error) {
  return error.code == EMFILE || error.code == ENFILE || error.code == ENOMEM;
}

// Facts about the system that do not change while this process runs.
struct Host {
  // Both go into start tokens, so they are [0-9a-z-]* and their form never changes.
  std::string boot;         // names this boot; empty where start times are absolute (Windows)
  std::string name_space;   // names our PID and time namespaces; may be empty
  double ticks_per_ms = 1;  // the unit of Row::start
  bool has_start_times = true;
  bool race_free_signals = false;
};

Error ReadHost(Host& host);

enum class State : uint8_t { kWithheld, kRunning, kSleeping, kWaiting, kStopped, kZombie };

// One observation of one process. Text is UTF-8 where the system has an encoding, else raw bytes.
struct Row {
  Pid pid = 0;
  Pid ppid = 0;
  Pid pgid = kUnknown;
  Pid sid = kUnknown;
  uint64_t start = 0;  // raw, as the kernel keeps it
  // kStopped and kZombie are always reported, and mean that every thread is in that state. The
  // other states are reported only if the query has the column kState.
  State state = State::kWithheld;
  // The process has begun to exit, and is not yet a zombie. Only macOS sets this. It announces an
  // exit before the zombie appears, and holds a session leader in between until its terminal's
  // output has been read. Linux does neither, so there the zombie is all that callers need.
  bool exiting = false;
  std::string name;  // holds no NUL

  // The opt-in columns of columns.h.
#define X(bit, name, field, unknown) double field = unknown;
  PROCTABLE_NUMBER_COLUMNS(X)
#undef X
#define X(bit, name, field) std::string field;
  PROCTABLE_TEXT_COLUMNS(X)
#undef X
};

// A process that exists but whose row the system withholds, with what other calls tell of it.
struct Unreadable {
  Pid pid = 0;
  Pid ppid = kUnknown;
  Pid pgid = kUnknown;
  Pid sid = kUnknown;
  bool exited = false;
};

// Null if `pid` has no row. `rows` must be in ascending order, as those of a Table are.
inline const Row* FindRow(const std::vector<Row>& rows, Pid pid) {
  const auto found = std::partition_point(rows.begin(), rows.end(),
                                          [pid](const Row& row) { return row.pid < pid; });
  return found != rows.end() && found->pid == pid ? &*found : nullptr;
}

struct Table {
  std::vector<Row> rows;  // ascending pid, each once, never pid 0
  std::vector<Unreadable> unreadable;
  bool hidden = false;         // the system may have left processes out without a trace
  bool settled = true;         // false: the read gave up while processes kept changing
  double start_origin_ms = 0;  // the epoch time at which Row::start was zero

  // Only a Sampler gives a partial table. To bring its previous table up to date, remove the PIDs
  // in `gone`, and then add or replace `rows`.
  bool is_partial = false;
  std::vector<Pid> gone = {};
};

enum class Scope : uint32_t {
  kAll,    // every process
  kPids,   // exactly those of `pids` that exist
  kTrees,  // at least `pids` and their descendants; the whole table will do
  kGroup,  // at least the process pids[0] and the members of the group with that id
};

struct Query {
  Scope scope = Scope::kAll;
  std::vector<Pid> pids;  // ascending, each once
  uint32_t columns = 0;
  bool in_background = false;         // the program runs on meanwhile, and should be left a core
  std::vector<std::string> env = {};  // the variables for kEnv; no name is empty or holds "="
  // How old a Sampler's values may be. Which processes exist, their start, their ppid and whether
  // they are zombies are always current.
  double max_age_ms = 0;
};

// A failure that may have cost any row (no memory, no descriptors) is an error, not a short table.
Error ReadTable(const Query& query, Table& table);

// Where to seek the orphans of a tree's sessions. kAdopters looks among the children of init and of
// the ancestors of the caller and the tree. src/system/system.ts has the same order.
enum class OrphanSearch : uint32_t { kNowhere, kAdopters, kEverywhere };

// How to seek the orphans that only a mark or a stream ties to a tree. Marks need the column kMark.
struct TraceSearch {
  OrphanSearch among_old = OrphanSearch::kNowhere;  // where to seek them, whatever their age
  Pid newborns_after = 0;    // unless 0, also try every PID handed out since this one
  std::vector<Pid> marked;   // ascending; whose marks to seek, besides those of the kin
  std::vector<int> streams;  // as for KeepWriters() in posix/streams.h
};

// Reads at least the caller, its ancestors, and the kin of the query's `pids`: each process that
// has one of those numbers as its PID, parent, group or session, or that `traces` leads to, and
// then the kin of those. Orphans that carry an id in `partly_searched` may be missing. ENOTSUP
// where that cannot be done without reading the whole table.
Error ReadKin(const Query& query, OrphanSearch search, const TraceSearch& traces, Table& table,
              std::vector<Pid>& partly_searched);

// How far the kernel has got in handing out PIDs. Two readings show which PIDs may be new.
struct PidClock {
  Pid last_pid = 0;
  uint64_t forks = 0;  // since boot; it grows by at least one for each PID handed out
  int64_t lap = 0;     // fewer forks than this cannot bring last_pid full circle
  uint64_t tick = 0;   // the Row::start of a process born now
};

// False where the system does not tell.
bool ReadPidClock(PidClock& clock);

// One process. No method acts on a later process that is given the same PID, as far as the system
// allows. It also works without a kernel handle, when none can be had.
class Process {
 public:
  virtual ~Process() = default;

  // Whether a kernel handle is held. On Windows that also reserves the PID.
  virtual bool IsHeld() const = 0;

  // Signal 0 only checks permission. On Windows every other signal terminates.
  virtual Error Signal(int signal) = 0;

  // Signals the group that this process leads or led, through the handle, so that the group's
  // number plays no part. ENOTSUP where that cannot be done.
  virtual Error SignalGroup(int /*signal*/) { return {ENOTSUP, "kill"}; }

  // Gives the process a mark (linux/mark.h), which all that it starts from now on inherit. EEXIST
  // if the resource limit that stores marks has been set to a real limit.
  virtual Error Mark(uint64_t /*mark*/) { return {ENOTSUP, "prlimit"}; }

  // A zombie counts as exited.
  virtual Error HasExited(bool& exited) = 0;
};

// ESRCH unless `pid` is still the process that started at `start`; it may be ESRCH for a zombie.
// A process that may not be signalled still opens: Signal() reports the denial.
Error OpenProcess(Pid pid, uint64_t start, std::unique_ptr<Process>& process);

// Signals a group by its number, and passes on the kernel's answer. ENOTSUP on Windows.
Error SignalGroup(Pid pgid, int signal);

// Exit events. One thread may be in Wait() while another calls the other methods.
class ExitQueue {
 public:
  virtual ~ExitQueue() = default;

  // Has Wait() report `id` (never 0) once, when the process exits or at once if it has. A PID may
  // be added under several ids. After an error the caller polls instead.
  virtual Error Add(Process& process, uint32_t id) = 0;

  // Called once for each successful Add(), reported or not, before the process is destroyed.
  virtual void Remove(Process& process, uint32_t id) = 0;

  // Blocks until there are ids to append or Interrupt() has been called. It may return with none.
  virtual Error Wait(std::vector<uint32_t>& ids) = 0;

  // Ends the Wait() in progress, or else the next one.
  virtual void Interrupt() = 0;
};

Error OpenExitQueue(std::unique_ptr<ExitQueue>& queue);

// Answers one query again and again, holding handles to make that cheaper.
class Sampler {
 public:
  virtual ~Sampler() = default;

  // The sampler owns the table, which is valid until the next call.
  virtual Error Read(const Table*& table) = 0;
};

// For Scope::kAll or kPids. Returns null where holding handles would save nothing, and the caller
// should use ReadTable(). A `max_handles` of kUnknown asks for a safe share of the system's limit.
std::unique_ptr<Sampler> OpenSampler(const Query& query, int64_t max_handles);

// A process that was seen to hold a socket (listeners.h) or a file (files.h). The caller must then
// find it alive with the same start. Otherwise its PID may have been reused during the search, and
// what was seen may be another process's.
struct Holder {
  Pid pid = 0;
  uint64_t start = 0;
};

struct ExitStatus {
  enum Kind { kWithheld, kPending, kExited, kSignalled };  // kPending: the system may yet tell
  Kind kind = kWithheld;
  uint32_t value = 0;  // the code, or the signal
};

// Tells how a process ended. Where the system allows, that works even after it has been reaped.
class ExitRecord {
 public:
  virtual ~ExitRecord() = default;

  // Call this once the process has exited. It does not reap the process.
  virtual Error Read(ExitStatus& status) = 0;
};

// ESRCH unless `pid` is still the process that started at `start`, which may be a zombie. EPERM if
// the system withholds the process from us.
Error OpenExitRecord(Pid pid, uint64_t start, std::unique_ptr<ExitRecord>& record);

struct BusyThread {
  Pid id = 0;
  double cpu_time_ms = 0;
};

// What this process needs if it is to inherit orphans, and reap them.
class Adoption {
 public:
  // The kernel gives orphans to the main thread, and the methods below see only the calling
  // thread's children. So they are of use only on the main thread.
  virtual bool IsMainThread() const = 0;

  virtual bool IsSubreaper() const = 0;
  virtual Error SetSubreaper(bool on) = 0;

  // Appends the children that have exited, whether started or inherited, and reaps none.
  virtual Error ListZombies(std::vector<Pid>& zombies) = 0;

  // Does nothing unless `pid` is a child that has exited.
  virtual Error Reap(Pid pid) = 0;

  // Appends every child that this process has ever had. False if that cannot be told, which is so
  // as soon as it has reaped one.
  virtual bool ListChildrenEver(std::vector<Pid>& children) = 0;

  // Appends this process's threads that are not asleep, other than the main one.
  virtual Error ListBusyThreads(std::vector<BusyThread>& threads) = 0;

 protected:
  ~Adoption() = default;
};

// Null on a system that gives no orphan to an ordinary program.
Adoption* GetAdoption();

// Windows only. Holds processes and all that they start, and kills them when it is destroyed or
// this process dies.
class Job {
 public:
  virtual ~Job() = default;

  // ESRCH if the process has exited. A `start` of 0 skips the check of identity, for a caller whose
  // own handle keeps the PID from being reused.
  virtual Error Add(Pid pid, uint64_t start) = 0;

  // ESRCH unless the process is in the Job.
  virtual Error Find(Pid pid, uint64_t start) = 0;

  virtual Error List(std::vector<Pid>& pids) = 0;
  virtual Error Terminate() = 0;

  // The total of all the processes that have ever been in the Job.
  virtual Error ReadCpuTime(double& ms) = 0;

  // Lets the processes outlive the Job.
  virtual Error Disarm() = 0;
};

Error OpenJob(std::unique_ptr<Job>& job);

}  // namespace proctable

#endif  // PROCTABLE_BACKEND_H_
