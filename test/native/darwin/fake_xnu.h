// A model of the few XNU calls that the back end makes. The build renames kill, getsid and dlsym,
// so that nothing here can reach a real process.
#pragma once
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace xnu {

constexpr int kUser = 501;

// In the order of an exit. From kUnfindable on, the calls for live processes answer ESRCH.
enum Life { kLive, kStopped, kExiting, kUnfindable, kZombie };

struct Proc {
  int pid = 0, ppid = 0, pgid = 0, sid = 0, tpgid = 0, id_version = 0;
  int uid = kUser, real_uid = kUser;
  uint64_t start = 0;
  Life life = kLive;
  bool running = false, ignores_sigterm = false;
  std::string name = "sh", exe = "/bin/sh", cwd = "/tmp";
  std::vector<std::string> argv = {"sh"};
  std::vector<int> signals;
};

extern std::map<int, Proc> procs;  // begins with the kernel and launchd
extern bool has_token_signals;

// Calls go by these names: "all", "pid", "pgrp", "procargs", "fill" (between the sysctl's list of
// PIDs and its rows), "listpids", "info<flavour>", "path", "getsid", "kill", "token", "attach",
// "delivered" (as a kevent wait returns), and a sysctl's own name.
extern std::map<std::string, int> calls;
extern std::map<std::string, int> failures;  // an errno for each call; -1 for an empty reply
void Before(const std::string& call, std::function<void()> action);  // the next one only

Proc& Fork(int parent, int pid);
Proc& Setsid(int pid);
void Exec(int pid);
void Exit(int pid);
void Reap(int pid);         // exits first, if need be
Proc& Recycle(int pid);     // reaps, and gives the PID to a child of launchd
size_t CountAttachments();  // of every kqueue, to processes

}  // namespace xnu
