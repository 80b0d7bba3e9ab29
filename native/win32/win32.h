// windows.h, with an owner for its handles and a translation of its errors.
#ifndef PROCTABLE_WIN32_WIN32_H_
#define PROCTABLE_WIN32_WIN32_H_

#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include <memory>
#include <string>
#include <string_view>

#include "backend.h"

namespace proctable {

// The exit code of a process that we terminate, as after process.kill().
constexpr UINT kKilledExitCode = 1;

struct HandleCloser {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};

using Handle = std::unique_ptr<void, HandleCloser>;

inline std::wstring Widen(std::string_view utf8) {
  std::wstring utf16(utf8.size(), L'\0');
  const int size = static_cast<int>(utf8.size());
  utf16.resize(MultiByteToWideChar(CP_UTF8, 0, utf8.data(), size, utf16.data(), size));
  return utf16;
}

// Never ESRCH, which only a caller can prove, and never success: calls do fail with error 0.
inline Error LastError(const char* syscall) {
  switch (GetLastError()) {
    case ERROR_ACCESS_DENIED:
      return {EPERM, syscall};
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_NO_SYSTEM_RESOURCES:
    case ERROR_NOT_ENOUGH_QUOTA:
    case ERROR_COMMITMENT_LIMIT:
      return {ENOMEM, syscall};
    case ERROR_TOO_MANY_OPEN_FILES:
      return {EMFILE, syscall};
    default:
      return {EIO, syscall};
  }
}

}  // namespace proctable

#endif  // PROCTABLE_WIN32_WIN32_H_
