#include "win32/process_handle.h"

#include <utility>
#include <vector>

#include "win32/parse.h"

namespace proctable {
namespace {

uint64_t Ticks(FILETIME time) { return uint64_t{time.dwHighDateTime} << 32 | time.dwLowDateTime; }

}  // namespace

Error ProcessHandle::Open(Pid pid, DWORD extra_access) {
  handle_.reset();
  const DWORD id = static_cast<DWORD>(pid);
  Handle handle(
      ::OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE | extra_access, FALSE, id));
  if (!handle) {
    if (GetLastError() == ERROR_INVALID_PARAMETER) return {ESRCH, "OpenProcess"};
    return LastError("OpenProcess");
  }

  // The kernel ignores a PID's two low bits, so 1235 opens 1232.
  const DWORD opened = GetProcessId(handle.get());
  if (opened == 0) return LastError("GetProcessId");
  if (opened != id) return {ESRCH, "OpenProcess"};

  FILETIME created, exited, kernel, user;
  if (!GetProcessTimes(handle.get(), &created, &exited, &kernel, &user)) {
    return LastError("GetProcessTimes");
  }
  handle_ = std::move(handle);
  start_ = Ticks(created);
  cpu_time_ms_ = static_cast<double>(Ticks(kernel) + Ticks(user)) / kTicksPerMs;
  system_time_ms_ = static_cast<double>(Ticks(kernel)) / kTicksPerMs;
  return {};
}

Error ProcessHandle::OpenExactly(Pid pid, uint64_t start, DWORD extra_access) {
  if (Error error = Open(pid, extra_access)) return error;
  if (start_ == start) return {};
  handle_.reset();
  return {ESRCH, "OpenProcess"};
}

Error ProcessHandle::HasExited(bool& exited, DWORD wait_ms) const {
  const DWORD result = WaitForSingleObject(get(), wait_ms);
  if (result == WAIT_FAILED) return LastError("WaitForSingleObject");
  exited = result == WAIT_OBJECT_0;
  return {};
}

std::string ProcessHandle::ImagePath(DWORD format) const {
  constexpr DWORD kCapacities[] = {512, 32768};  // nearly every path, then any
  for (DWORD length : kCapacities) {
    std::vector<wchar_t> path(length);
    if (QueryFullProcessImageNameW(get(), format, path.data(), &length)) {
      return Utf16ToUtf8(path.data(), length * sizeof(wchar_t));
    }
    if (GetLastError() != ERROR_INSUFFICIENT_BUFFER) break;
  }
  return {};
}

}  // namespace proctable
