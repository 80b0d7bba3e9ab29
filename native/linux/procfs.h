#ifndef PROCTABLE_LINUX_PROCFS_H_
#define PROCTABLE_LINUX_PROCFS_H_

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "backend.h"
#include "linux/parse.h"
#include "posix/fd.h"

namespace proctable {

// "123" or "123/leaf", built without allocating.
class PidPath {
 public:
  explicit PidPath(Pid pid, std::string_view leaf = {});
  PidPath(Pid pid, Pid thread, std::string_view leaf);  // "123/task/124/leaf"

  const char* c_str() const { return text_; }

 private:
  void Append(std::string_view part);
  void Append(Pid pid);

  char text_[48] = {};
  size_t size_ = 0;
};

Error OpenAt(int dir, const char* path, int flags, Fd& file);
Error ReadFile(int dir, const char* path, std::string& text);
Error ReadLink(int dir, const char* path, std::string& target);

// Appends about `most` of the next entries whose names are numbers; none only at the end.
Error ListMorePids(int dir, size_t most, std::vector<Pid>& pids);

// All the entries of a directory whose names are numbers, ascending.
Error ListPids(int dir, std::vector<Pid>& pids);
Error ListThreads(int proc, Pid pid, std::vector<Pid>& threads);

// A /proc that is known to number processes as our own system calls do.
class Procfs {
 public:
  // EXDEV when it belongs to another PID namespace.
  Error Open();

  int fd() const { return dir_.get(); }

  // Whether `hidepid` keeps any process from this user.
  Error HidesProcesses(bool& hides) const;

  // False where the file is missing, or faked by a sandbox.
  bool ReadLoadAverage(LoadAverage& load) const;

  // The PID handed out last, or 0 when unknown.
  Pid LastPid() const;

  // 0 when unknown.
  Pid PidMax() const;

 private:
  Error CheckNamespace() const;
  Error ReadOptions(ProcOptions& options) const;

  Fd dir_;
  dev_t device_ = 0;
};

}  // namespace proctable

#endif  // PROCTABLE_LINUX_PROCFS_H_
