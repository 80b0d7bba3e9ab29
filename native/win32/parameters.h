// What a process keeps in its own memory, in its RTL_USER_PROCESS_PARAMETERS. Security software
// frowns on PROCESS_VM_READ, so use this only for what no other call gives. A process of another
// user, or an elevated or protected one, refuses.
#ifndef PROCTABLE_WIN32_PARAMETERS_H_
#define PROCTABLE_WIN32_PARAMETERS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "backend.h"
#include "win32/process_handle.h"

namespace proctable {

class ProcessParameters {
 public:
  // Every read fails unless `pid` is the process that started at `start`, and lets us in.
  ProcessParameters(Pid pid, uint64_t start);

  // UTF-8, and empty after a failure.
  std::string CommandLine() const;
  std::string Directory() const;

  // The current environment, in the form that ParseEnvironment() gives.
  std::optional<std::string> Environment() const;

  // False also after a failure.
  bool IgnoresCtrlC() const;

 private:
  struct Span {
    uint64_t address = 0;
    uint64_t bytes = 0;
  };
  struct Spans {
    Span command_line, directory, environment;
    uint32_t console_flags = 0;
  };

  template <typename Pointer>
  Spans LocateWith() const;
  Spans Locate() const;
  bool Read(uint64_t address, void* buffer, size_t bytes) const;
  std::string Read(Span span) const;

  ProcessHandle process_;
  uintptr_t peb_ = 0;  // 0 after a failure
  bool is_32_bit_ = false;
};

}  // namespace proctable

#endif  // PROCTABLE_WIN32_PARAMETERS_H_
