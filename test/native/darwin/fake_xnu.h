// A model of the few XNU calls that the back end makes. The build renames kill, getsid and dlsym,
// so that nothing here can reach a real process.
#pragma once
#include <libproc.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "fake_sockets.h"

namespace xnu {

constexpr int kOurUid = 501, kOurGid = 20;

// In the order of an exit. From kUnfindable on, the calls for live processes answer ESRCH.
enum Life { kLive, kStopped, kExiting, kUnfindable, kZombie };

// It has the device and inode of the real file at `path`, if there is one.
struct File {
  std::string path;
  uint32_t flags = 0;
  int error = 0;  // with which the kernel fails to describe it
  bool is_guarded = false;
};

struct PipeEnd {
  uint64_t id = 0, peer_id = 0;
  bool is_shared = false;
};

struct Proc {
  int pid = 0, ppid = 0, pgid = 0, sid = 0, tpgid = 0, id_version = 0;
  int original_parent_id_version = 0;
  int uid = kOurUid, real_uid = kOurUid;
  int nice = 0, terminal = -1;  // the number in a name such as ttys003
  uint64_t start = 0;
  Life life = kLive;
  bool running = false, ignores_sigterm = false;
  std::string name = "sh", exe = "/bin/sh", cwd = "/tmp";
  std::vector<std::string> argv = {"sh"}, environment = {"SECRET=1"};
  std::string title;          // written over the arguments, unless empty
  bool restricted = false;    // one of Apple's programs, whose environment is withheld
  bool is_protected = false;  // proc_pidinfo() refuses even what it tells of other users
  std::vector<proc_fdinfo> descriptors = {{0, 1}, {1, 1}, {2, 1}};
  std::map<int, File> files;      // by descriptor
  std::map<int, PipeEnd> pipes;   // by descriptor
  std::vector<File> mapped;       // after the executable
  std::map<int, Socket> sockets;  // by descriptor; a copy in another process is the same socket
  std::vector<Socket> flows;  // of the user-space network stack: no descriptor, generation or uid
  int wait_status = 0;        // the argument of exit() is shifted into it, and not masked
  std::vector<int> signals;
};

extern std::map<int, Proc> procs;  // begins with the kernel and launchd
extern bool has_token_signals;
extern bool tells_original_parents;  // from macOS 15.4
extern bool lists_only_own_sockets;  // as macOS 27 does
// The kernel's own name for a folder that has two, as those of the data volume do.
extern std::map<std::string, std::string> spellings;

// Calls go by these names: "all", "pid", "pgrp", "procargs", "fill" (between the sysctl's list of
// PIDs and its rows), "listpids", "info<flavour>", "path", "getsid", "kill", "token", "attach",
// "rusage", "fdinfo", "bind",
// "devname", "delivered" (as a kevent wait returns), and a sysctl's own name.
extern std::map<std::string, int> calls;
extern std::map<std::string, int> failures;  // an errno for each call; -1 for an empty reply
void Before(const std::string& call, std::function<void()> action);  // the next one only
void EnterSandbox();  // refuses the sysctls that the profiles of coding agents leave out

Proc& Fork(int parent, int pid);
Proc& Setsid(int pid);
void Exec(int pid);
void Exit(int pid);
void Reap(int pid);                    // exits first, if need be
Proc& Recycle(int pid);                // reaps, and gives the PID to a child of launchd
Socket& Hold(int pid, Socket socket);  // a new one, unless it has a generation
void OpenFile(int pid, File file);
size_t CountAttachments();  // of every kqueue, to processes

}  // namespace xnu
