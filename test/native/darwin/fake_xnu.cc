#include "fake_xnu.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <condition_variable>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <optional>

#include "darwin/xnu.h"

namespace xnu {
namespace {

constexpr size_t kArgMax = 1 << 20;
constexpr uint64_t kTicksPerSecond = 24000000;
constexpr uint64_t kUserTicks = kTicksPerSecond, kSystemTicks = kTicksPerSecond / 2;
constexpr int kFirstTerminal = 16 << 24;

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
  info.kp_proc.p_xstat = p.life == kZombie ? std::min<uint32_t>(p.wait_status, 0xffff) : 0;
  p.name.copy(info.kp_proc.p_comm, 16);
  info.kp_eproc.e_ucred.cr_uid = p.uid;
  info.kp_eproc.e_ucred.cr_groups[0] = kOurGid;
  info.kp_eproc.e_ppid = p.ppid;
  info.kp_eproc.e_pgid = p.pgid;
  info.kp_proc.p_nice = p.nice;
  info.kp_eproc.e_tdev = p.terminal < 0 ? -1 : kFirstTerminal + p.terminal;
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
  if (*size <= 4 || *size - 4 > kArgMax || !p || p->uid != kOurUid) return Fail(EINVAL);
  std::string strings = p->exe;
  strings.resize((strings.size() + 8) / 8 * 8);
  const size_t begin = strings.size();
  for (const std::string& argument : p->argv) strings += argument + '\0';
  if (!p->title.empty()) {
    // As libuv writes it: cut to fit the arguments' room, and padded with NULs.
    const size_t room = strings.size() - begin;
    strings.resize(begin);
    strings.append(p->title, 0, room - 1).resize(begin + room);
  }
  for (const std::string& variable : p->environment) strings += variable + '\0';
  strings.resize((strings.size() + 7) / 8 * 8);
  for (const char* for_loader : {"ptr_munge=", "main_stack=", "executable_file=0x1a,0x2b"}) {
    strings.append(for_loader).push_back('\0');
  }

  const int argc = p->argv.size();
  if (p->restricted) {
    size_t end = strings.find_first_not_of('\0', p->exe.size());
    for (int i = 0; i < argc && end < strings.size(); ++i) end = strings.find('\0', end) + 1;
    strings.resize(end);
  }
  const size_t length = std::min(strings.size(), *size - 4);
  std::memcpy(out, &argc, 4);
  strings.copy(out + 4, length, strings.size() - length);
  *size = length + 4;
  return 0;
}

// Those that some live process holds, by generation.
std::map<uint64_t, Socket> OpenSockets(int protocol) {
  std::map<uint64_t, Socket> open;
  for (const auto& [pid, p] : procs) {
    for (const auto& [fd, socket] : p.sockets) {
      if (p.life != kZombie && socket.protocol == protocol) open[socket.generation] = socket;
    }
  }
  return open;
}

int ListPcbs(int protocol, void* out, size_t* size) {
  std::string reply;
  AppendXinpgen(reply);
  const auto open = OpenSockets(protocol);
  for (const auto& [generation, socket] : open) {
    if (!lists_only_own_sockets || socket.last_pid == getpid()) AppendPcb(reply, socket);
  }
  bool has_flows = false;
  for (const auto& [pid, p] : procs) {
    for (Socket flow : p.flows) {
      if (p.life == kZombie || flow.protocol != protocol) continue;
      flow.last_pid = pid;
      AppendPcb(reply, flow);
      has_flows = true;
    }
  }
  if (!open.empty() || has_flows) AppendXinpgen(reply);
  if (out && *size < reply.size()) return Fail(ENOMEM);
  *size = out ? reply.copy(static_cast<char*>(out), *size) : reply.size();
  return 0;
}

int Deliver(Proc& p, int signal) {
  if (p.uid != kOurUid && p.real_uid != kOurUid) return EPERM;
  if (signal == 0) return 0;
  p.signals.push_back(signal);
  if (signal == SIGSTOP && p.life == kLive) p.life = kStopped;
  if (signal == SIGCONT && p.life == kStopped) p.life = kLive;
  if (signal == SIGKILL || (signal == SIGTERM && !p.ignores_sigterm)) {
    p.wait_status = signal;
    Exit(p.pid);
  }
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

vnode_info_path DescribeFile(const std::string& path) {
  vnode_info_path file{};
  struct stat info {};
  stat(path.c_str(), &info);
  file.vip_vi.vi_stat = {uint32_t(info.st_dev), 0, uint16_t(info.st_nlink), info.st_ino, {}};
  if (path.size() < sizeof file.vip_path) path.copy(file.vip_path, path.size());
  return file;
}

// Each has one page, with a gap before it.
int DescribeMapping(const Proc& p, uint64_t address, void* buffer, int size) {
  constexpr uint64_t kPage = 1 << 14;
  const size_t index = address / (2 * kPage);
  if (index > p.mapped.size()) return Fail(EINVAL, 0);
  const File file = index == 0 ? File{p.exe} : p.mapped[index - 1];
  const proc_regionwithpathinfo info{{{}, (2 * index + 1) * kPage, kPage}, DescribeFile(file.path)};
  return file.error ? Fail(file.error, 0) : Reply(info, buffer, size);
}

// The caller's descriptors are real ones.
std::optional<File> FindFile(int pid, int fd) {
  if (Find(pid) && Find(pid)->files.count(fd)) return Find(pid)->files.at(fd);
  char path[PATH_MAX];
  const std::string link = "/proc/self/fd/" + std::to_string(fd);
  if (pid != getpid() || !realpath(link.c_str(), path)) return std::nullopt;
  return File{spellings.count(path) ? spellings.at(path) : path};
}

int ApplyChange(int queue, const struct kevent& change) {
  auto& knotes = queues.at(queue);
  const std::pair<int, uintptr_t> key{change.filter, change.ident};
  if (!knotes.count(key)) {
    if (!(change.flags & EV_ADD)) return Fail(ENOENT);
    if (change.filter == EVFILT_PROC) {
      if (const int failure = Enter("attach")) return Fail(failure);
      if (!Find(change.ident)) return Fail(ESRCH);
      if ((change.fflags & NOTE_EXITSTATUS) && Deliver(*Find(change.ident), 0)) return Fail(EACCES);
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
bool tells_original_parents = true;
bool lists_only_own_sockets = false;
std::map<std::string, std::string> spellings;
std::map<std::string, int> calls, failures;

void Before(const std::string& call, std::function<void()> action) { actions[call] = action; }

void EnterSandbox() {
  for (const char* call : {"kern.bootsessionuuid", "hw.tbfrequency", "all"}) failures[call] = EPERM;
}

Proc& Fork(int parent, int pid) {
  const Lock lock(mutex);
  Proc& p = procs[pid];
  p.pid = pid;
  p.ppid = parent;
  p.original_parent_id_version = procs.at(parent).id_version;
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
      if (found->second.event.fflags & NOTE_EXITSTATUS) {
        found->second.event.data = procs.at(pid).wait_status & 0xffff;
      }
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

Socket& Hold(int pid, Socket socket) {
  const Lock lock(mutex);
  static uint64_t generations = 0;
  Proc& p = procs.at(pid);
  if (socket.generation == 0) {
    socket.generation = ++generations;
    socket.uid = p.uid;
    socket.last_pid = pid;
  }
  const int fd = p.descriptors.size();
  p.descriptors.push_back({fd, PROX_FDTYPE_SOCKET});
  return p.sockets[fd] = socket;
}

void OpenFile(int pid, File file) {
  Proc& p = procs.at(pid);
  const int fd = p.descriptors.size();
  p.descriptors.push_back({fd, PROX_FDTYPE_VNODE});
  p.files[fd] = file;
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
  if (key == "net.inet.tcp.pcblist_n") return ListPcbs(IPPROTO_TCP, out, size);
  if (key == "net.inet.udp.pcblist_n") return ListPcbs(IPPROTO_UDP, out, size);
  if (key == "kern.argmax") return reply(int(kArgMax));
  if (key == "hw.tbfrequency") return reply(int64_t{kTicksPerSecond});
  if (key == "hw.tbfrequency_compat") return reply(int32_t{kTicksPerSecond});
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
  if (p->is_protected || (flavor != 17 && p->uid != kOurUid)) return Fail(EPERM, 0);

  if (flavor == PROC_PIDTASKINFO) {
    const proc_taskinfo task{400ull << 30, 5ull << 30, kUserTicks, kSystemTicks,
                             {},           3,          p->running, 0};
    return Reply(task, buffer, size);
  }
  if (flavor == PROC_PIDLISTFDS) {
    if (!buffer) return (p->descriptors.size() + 20) * sizeof(proc_fdinfo);
    const size_t count = std::min(p->descriptors.size(), size / sizeof(proc_fdinfo));
    std::copy_n(p->descriptors.begin(), count, static_cast<proc_fdinfo*>(buffer));
    return count * sizeof(proc_fdinfo);
  }
  if (flavor == PROC_PIDVNODEPATHINFO) {
    return Reply(proc_vnodepathinfo{DescribeFile(p->cwd), {}}, buffer, size);
  }
  if (flavor == 22) return DescribeMapping(*p, argument, buffer, size);
  proctable::BsdAndUniqueInfo info{};
  info.bsd.pbi_flags = p->life >= kExiting ? PROC_FLAG_INEXIT : 0;
  info.bsd.pbi_status = Status(*p);
  info.bsd.pbi_xstatus = p->wait_status;
  info.bsd.pbi_start_tvsec = p->start / 1000000;
  info.bsd.pbi_start_tvusec = p->start % 1000000;
  info.unique.id_version = p->id_version;
  if (tells_original_parents)
    info.unique.original_parent_id_version = p->original_parent_id_version;
  if (flavor == 17) return Reply(info.unique, buffer, size);
  return flavor == 18 ? Reply(info, buffer, size) : Fail(EINVAL, 0);
}

int proc_pidfdinfo(int pid, int fd, int flavor, void* buffer, int size) {
  const Lock lock(mutex);
  if (const int failure = Enter("fdinfo")) return Fail(failure, 0);
  const Proc* p = Find(pid);
  if (!p || p->uid != kOurUid) return Fail(p ? EPERM : ESRCH, 0);
  if (const auto file = flavor == PROC_PIDFDVNODEPATHINFO ? FindFile(pid, fd) : std::nullopt) {
    const vnode_fdinfowithpath info{{file->flags, file->is_guarded ? PROC_FP_GUARDED : 0u, {}},
                                    DescribeFile(file->path)};
    return file->error ? Fail(file->error, 0) : Reply(info, buffer, size);
  }
  if (flavor == PROC_PIDFDPIPEINFO && p->pipes.count(fd)) {
    const PipeEnd& end = p->pipes.at(fd);
    const pipe_fdinfo info{{0, end.is_shared ? PROC_FP_SHARED : 0u, {}},
                           {{}, end.id, end.peer_id, 0}};
    return Reply(info, buffer, size);
  }
  if (flavor != PROC_PIDFDSOCKETINFO || !p->sockets.count(fd)) return Fail(EBADF, 0);
  return Reply(ToFdInfo(p->sockets.at(fd)), buffer, size);
}

// The descriptor is a real socket, which is never bound.
int bind(int fd, const sockaddr* address, socklen_t) noexcept {
  const Lock lock(mutex);
  if (const int failure = Enter("bind")) return Fail(failure);
  int protocol = 0;
  socklen_t size = sizeof protocol;
  getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &size);
  const int port = ntohs(reinterpret_cast<const sockaddr_in*>(address)->sin_port);
  for (const auto& [generation, socket] : OpenSockets(protocol)) {
    const int family = socket.address.find(':') == std::string::npos ? AF_INET : AF_INET6;
    if (socket.port == port && family == address->sa_family) return Fail(EADDRINUSE);
  }
  return 0;
}

uid_t geteuid() noexcept { return kOurUid; }

int proc_pidpath(int pid, void* buffer, uint32_t size) {
  const Lock lock(mutex);
  Enter("path");
  if (size < 1024 || size > 4096) return Fail(size < 1024 ? ENOMEM : EOVERFLOW, 0);
  const Proc* p = Find(pid);
  if (p && p->is_protected) return Fail(EPERM, 0);
  return p ? std::strlen(std::strcpy(static_cast<char*>(buffer), p->exe.c_str())) : Fail(ESRCH, 0);
}

int proc_pid_rusage(int pid, int flavor, rusage_info_t* buffer) {
  const Lock lock(mutex);
  if (const int failure = Enter("rusage")) return Fail(failure);
  const Proc* p = Find(pid, true);
  if (!p) return Fail(ESRCH);
  if (p->uid != kOurUid) return Fail(EPERM);
  if (flavor != RUSAGE_INFO_V2) return Fail(EINVAL);
  rusage_info_v2 usage{};
  usage.ri_user_time = kUserTicks;
  usage.ri_system_time = kSystemTicks;
  usage.ri_child_user_time = 3 * kUserTicks;
  usage.ri_child_system_time = 3 * kSystemTicks;
  usage.ri_phys_footprint = p->life == kZombie ? 0 : 6ull << 30;
  usage.ri_diskio_bytesread = 7ull << 30;
  usage.ri_diskio_byteswritten = 8ull << 30;
  std::memcpy(buffer, &usage, sizeof usage);
  return 0;
}

char* devname_r(dev_t device, mode_t type, char* buffer, int size) {
  const Lock lock(mutex);
  if (Enter("devname") || type != S_IFCHR) return nullptr;
  std::snprintf(buffer, size, "ttys%03d", int(device - kFirstTerminal));
  return buffer;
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
           int capacity, const timespec* no_wait) {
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
    return count > 0 || no_wait;
  });
  auto action = actions.extract("delivered");
  lock.unlock();  // it stands for another thread of the caller's
  if (action) action.mapped()();
  return count;
}
