#include "fake_xnu.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <mutex>

#include "darwin/xnu.h"

namespace xnu {
namespace {

constexpr size_t kArgMax = 1 << 20;

struct Knote {
  struct kevent event;
  bool active = false;
};

std::recursive_mutex mutex;
using Lock = std::unique_lock<std::recursive_mutex>;
std::condition_variable_any activated;
std::map<int, std::map<std::pair<int, uintptr_t>, Knote>> queues;
std::map<std::string, std::function<void()>> actions;
uint64_t now = 1700000000999990;
int id_versions = 0;

int Fail(int code, int result = -1) {
  errno = code;
  return result;
}

// Returns the failure that the test has asked for, if any.
int Enter(const std::string& call) {
  ++calls[call];
  if (auto action = actions.extract(call)) action.mapped()();
  return failures.count(call) ? failures[call] : 0;
}

Proc* Find(int pid, bool zombies = false) {
  const auto found = procs.find(pid);
  if (found == procs.end()) return nullptr;
  return zombies || found->second.life < kUnfindable ? &found->second : nullptr;
}

char Status(const Proc& p) { return p.life == kZombie ? SZOMB : p.life == kStopped ? SSTOP : SRUN; }

// Newest first. A negative `pid` or `pgid` matches any.
std::vector<int> Match(int pid, int pgid) {
  std::vector<int> pids;
  for (const auto& [id, p] : procs) {
    if ((pid < 0 || id == pid) && (pgid < 0 || p.pgid == pgid)) pids.push_back(id);
  }
  std::sort(pids.begin(), pids.end(), [](int a, int b) { return procs[a].start > procs[b].start; });
  return pids;
}

kinfo_proc Describe(const Proc& p) {
  kinfo_proc info{};
  info.kp_proc.p_starttime = {int64_t(p.start / 1000000), int32_t(p.start % 1000000)};
  info.kp_proc.p_flag = p.life >= kExiting ? P_WEXIT : 0;
  info.kp_proc.p_stat = Status(p);
  info.kp_proc.p_pid = p.pid;
  p.name.copy(info.kp_proc.p_comm, 16);
  info.kp_eproc.e_ucred.cr_uid = p.uid;
  info.kp_eproc.e_ppid = p.ppid;
  info.kp_eproc.e_pgid = p.pgid;
  info.kp_eproc.e_tpgid = p.tpgid;
  info.kp_eproc.e_flag = p.sid == p.pid && p.life < kUnfindable ? EPROC_SLEADER : 0;
  return info;
}

int KernProc(int selector, int id, kinfo_proc* out, size_t* size) {
  const bool one = selector == KERN_PROC_PID, group = selector == KERN_PROC_PGRP;
  const int failure = Enter(one ? "pid" : group ? "pgrp" : "all");
  if (failure > 0) return Fail(failure);
  const auto pids = failure ? std::vector<int>() : Match(one ? id : -1, group ? id : -1);
  Enter("fill");
  const size_t capacity = out ? *size / sizeof *out : 0;
  size_t needed = 0;
  for (const int pid : pids) {
    const Proc* p = Find(pid, true);
    if (p && needed++ < capacity) out[needed - 1] = Describe(*p);
  }
  *size = (out ? std::min(needed, capacity) : needed + 5) * sizeof *out;
  return out && needed > capacity ? Fail(ENOMEM) : 0;
}

int ProcArgs(int pid, char* out, size_t* size) {
  Enter("procargs");
  const Proc* p = Find(pid);
  if (*size <= 4 || *size - 4 > kArgMax || !p || p->uid != kUser) return Fail(EINVAL);
  std::string strings = p->exe;
  strings.resize((strings.size() + 8) / 8 * 8);
  for (const std::string& argument : p->argv) strings += argument + '\0';
  strings.append("SECRET=1", 9);
  const int argc = p->argv.size();
  const size_t length = std::min(strings.size(), *size - 4);
  std::memcpy(out, &argc, 4);
  strings.copy(out + 4, length, strings.size() - length);
  *size = length + 4;
  return 0;
}

int Deliver(Proc& p, int signal) {
  if (p.uid != kUser && p.real_uid != kUser) return EPERM;
  if (signal == 0) return 0;
  p.signals.push_back(signal);
  if (signal == SIGSTOP && p.life == kLive) p.life = kStopped;
  if (signal == SIGCONT && p.life == kStopped) p.life = kLive;
  if (signal == SIGKILL || (signal == SIGTERM && !p.ignores_sigterm)) Exit(p.pid);
  return 0;
}

int SignalByToken(audit_token_t* token, int signal) {
  const Lock lock(mutex);
  Enter("token");
  if (signal == 0) return EINVAL;
  Proc* p = Find(token->val[5]);
  return p && p->id_version == int(token->val[7]) ? Deliver(*p, signal) : ESRCH;
}

template <typename Info>
int Reply(const Info& info, void* buffer, int size) {
  if (size < int(sizeof info)) return Fail(ENOMEM, 0);
  std::memcpy(buffer, &info, sizeof info);
  return sizeof info;
}

int ApplyChange(int queue, const struct kevent& change) {
  auto& knotes = queues.at(queue);
  const std::pair<int, uintptr_t> key{change.filter, change.ident};
  if (!knotes.count(key)) {
    if (!(change.flags & EV_ADD)) return Fail(ENOENT);
    if (change.filter == EVFILT_PROC) {
      if (const int failure = Enter("attach")) return Fail(failure);
      if (!Find(change.ident)) return Fail(ESRCH);
    }
    knotes[key] = {change};
  }
  // Adding again only updates the knote, which stays with its first process.
  knotes[key].event.udata = change.udata;
  if (change.filter == EVFILT_USER && (change.fflags & NOTE_TRIGGER)) knotes[key].active = true;
  if (change.flags & EV_DELETE) knotes.erase(key);
  activated.notify_all();
  return 0;
}

}  // namespace

std::map<int, Proc> procs = [] {
  std::map<int, Proc> first;
  for (const int pid : {0, 1}) {
    Proc& p = first[pid];
    p.pid = p.pgid = p.sid = pid;
    p.uid = p.real_uid = 0;
    p.start = now += 7;
  }
  return first;
}();
bool has_token_signals = true;
std::map<std::string, int> calls, failures;

void Before(const std::string& call, std::function<void()> action) { actions[call] = action; }

Proc& Fork(int parent, int pid) {
  const Lock lock(mutex);
  Proc& p = procs[pid];
  p.pid = pid;
  p.ppid = parent;
  p.pgid = procs.at(parent).pgid;
  p.sid = procs.at(parent).sid;
  p.start = now += 7;
  Exec(pid);
  return p;
}

Proc& Setsid(int pid) {
  Proc& p = procs.at(pid);
  p.pgid = p.sid = pid;
  return p;
}

void Exec(int pid) { procs.at(pid).id_version = ++id_versions; }

void Exit(int pid) {
  const Lock lock(mutex);
  procs.at(pid).life = kZombie;
  for (auto& [id, p] : procs) {
    if (p.ppid == pid) p.ppid = 1;
  }
  for (auto& [fd, knotes] : queues) {
    const auto found = knotes.find({EVFILT_PROC, pid});
    if (found != knotes.end() && (found->second.event.fflags & NOTE_EXIT)) {
      found->second.active = true;
    }
  }
  activated.notify_all();
}

void Reap(int pid) {
  const Lock lock(mutex);
  Exit(pid);
  procs.erase(pid);
}

Proc& Recycle(int pid) {
  Reap(pid);
  return Fork(1, pid);
}

size_t CountAttachments() {
  const Lock lock(mutex);
  size_t count = 0;
  for (const auto& [fd, knotes] : queues) {
    for (const auto& [key, knote] : knotes) count += key.first == EVFILT_PROC;
  }
  return count;
}

}  // namespace xnu

using namespace xnu;

int sysctl(int* name, unsigned length, void* out, size_t* size, void*, size_t) {
  const Lock lock(mutex);
  if (name[1] == KERN_PROCARGS2) return ProcArgs(name[2], static_cast<char*>(out), size);
  if (length != 4) return Fail(EINVAL);
  return KernProc(name[2], name[3], static_cast<kinfo_proc*>(out), size);
}

int sysctlbyname(const char* name, void* out, size_t* size, void*, size_t) {
  const Lock lock(mutex);
  if (const int failure = Enter(name)) return Fail(failure);
  const auto reply = [&](const auto& value) { return (*size = Reply(value, out, *size)) ? 0 : -1; };
  const std::string key = name;
  if (key == "kern.bootsessionuuid") return reply("0A1B2C3D-4E5F-6071-8293-A4B5C6D7E8F9");
  if (key == "kern.argmax") return reply(int(kArgMax));
  if (key == "hw.tbfrequency") return reply(int64_t{24000000});
  return Fail(ENOENT);
}

int proc_listpids(uint32_t type, uint32_t id, void* buffer, int size) {
  const Lock lock(mutex);
  if (!buffer) return (procs.size() + 20) * sizeof(int);
  if (const int failure = Enter("listpids")) return Fail(failure, 0);
  const auto pids = Match(-1, type == PROC_PGRP_ONLY ? id : -1);
  const size_t count = std::min(pids.size(), size / sizeof(int));
  std::copy_n(pids.begin(), count, static_cast<int*>(buffer));
  return count * sizeof(int);
}

int proc_pidinfo(int pid, int flavor, uint64_t argument, void* buffer, int size) {
  const Lock lock(mutex);
  if (const int failure = Enter("info" + std::to_string(flavor))) return Fail(failure, 0);
  const Proc* p = Find(pid, argument && (flavor == 17 || flavor == 18));
  if (!p) return Fail(ESRCH, 0);
  if (flavor != 17 && p->uid != kUser) return Fail(EPERM, 0);

  if (flavor == PROC_PIDTASKINFO) {
    // 1.5 seconds of CPU in all.
    return Reply(proc_taskinfo{0, 5ull << 30, 24000000, 12000000, {}, 3, p->running, 0}, buffer,
                 size);
  }
  if (flavor == PROC_PIDVNODEPATHINFO) {
    proc_vnodepathinfo paths{};
    p->cwd.copy(paths.pvi_cdir.vip_path, 1023);
    return Reply(paths, buffer, size);
  }
  proctable::BsdAndUniqueInfo info{};
  info.bsd.pbi_flags = p->life >= kExiting ? PROC_FLAG_INEXIT : 0;
  info.bsd.pbi_status = Status(*p);
  info.bsd.pbi_start_tvsec = p->start / 1000000;
  info.bsd.pbi_start_tvusec = p->start % 1000000;
  info.unique.id_version = p->id_version;
  if (flavor == 17) return Reply(info.unique, buffer, size);
  return flavor == 18 ? Reply(info, buffer, size) : Fail(EINVAL, 0);
}

int proc_pidpath(int pid, void* buffer, uint32_t size) {
  const Lock lock(mutex);
  Enter("path");
  if (size < 1024 || size > 4096) return Fail(size < 1024 ? ENOMEM : EOVERFLOW, 0);
  const Proc* p = Find(pid);
  return p ? std::strlen(std::strcpy(static_cast<char*>(buffer), p->exe.c_str())) : Fail(ESRCH, 0);
}

pid_t getsid(pid_t pid) noexcept {
  const Lock lock(mutex);
  Enter("getsid");
  return Find(pid) ? Find(pid)->sid : Fail(ESRCH);
}

int kill(pid_t target, int signal) noexcept {
  const Lock lock(mutex);
  Enter("kill");
  if (target == 0 || target == -1) std::abort();
  if (target > 0) {
    if (!Find(target)) return Find(target, true) ? 0 : Fail(ESRCH);
    const int code = Deliver(*Find(target), signal);
    return code ? Fail(code) : 0;
  }
  const auto members = Match(-1, -target);
  int reached = 0;
  for (const int pid : members) reached += Find(pid) && Deliver(*Find(pid), signal) == 0;
  return reached ? 0 : Fail(members.empty() ? ESRCH : EPERM);
}

void* dlsym(void*, const char* name) noexcept {
  const bool found = has_token_signals && !std::strcmp(name, "proc_signal_with_audittoken");
  return found ? reinterpret_cast<void*>(SignalByToken) : nullptr;
}

int kqueue() {
  const Lock lock(mutex);
  const int fd = open("/dev/null", O_RDONLY);
  if (fd >= 0) queues[fd].clear();
  return fd;
}

int kevent(int queue, const struct kevent* changes, int change_count, struct kevent* events,
           int capacity, const timespec*) {
  Lock lock(mutex);
  if (change_count > 0) return ApplyChange(queue, *changes);
  int count = 0;
  activated.wait(lock, [&] {
    auto& knotes = queues.at(queue);
    for (auto next = knotes.begin(); next != knotes.end() && count < capacity;) {
      const auto at = next++;
      Knote& knote = at->second;
      if (!knote.active) continue;
      events[count++] = knote.event;
      if (knote.event.flags & EV_CLEAR) knote.active = false;
      if (knote.event.flags & EV_ONESHOT) knotes.erase(at);
    }
    return count > 0;
  });
  auto action = actions.extract("delivered");
  lock.unlock();  // it stands for another thread of the caller's
  if (action) action.mapped()();
  return count;
}
