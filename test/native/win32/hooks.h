// Stands between the back end and the system, to give the answers that Windows can and Wine never
// does. An empty hook passes the call on.
#ifndef PROCTABLE_TEST_WIN32_HOOKS_H_
#define PROCTABLE_TEST_WIN32_HOOKS_H_

#include <functional>
#include <string>
#include <vector>

#include "reply.h"
#include "win32/ntdll.h"

struct Hooks {
  std::function<decltype(proctable::QueryProcessList)> list;
  std::function<decltype(proctable::QueryProcess)> query;
  std::function<decltype(proctable::QueryHandleList)> handles;
  std::function<decltype(proctable::QueryFileUsers)> file_users;
  std::function<void(HANDLE file)> name_file;      // runs before the call
  std::function<DWORD(DWORD pid)> open;            // the error to fail with, or 0
  std::function<DWORD(HANDLE process)> terminate;  // the error to fail with
  std::function<void()> read_memory;               // runs before the read
};

inline Hooks hooks;

decltype(proctable::QueryProcessList) ReallyList;
decltype(proctable::QueryProcess) ReallyQuery;
BOOL ReallyTerminate(HANDLE process, UINT exit_code);

inline void ForceToolhelp() {
  hooks.list = [](void*, ULONG, ULONG&) { return proctable::NtStatus{0xc0000022}; };  // denied
}

inline void FakeList(const std::vector<Entry>& entries) {
  hooks.list = [entries](void* buffer, ULONG size, ULONG& length) {
    const std::string reply = Reply(entries, reinterpret_cast<uintptr_t>(buffer));
    length = reply.size();
    const bool fits = reply.copy(static_cast<char*>(buffer), size) == length;
    return fits ? proctable::NtStatus::kSuccess : proctable::NtStatus::kInfoLengthMismatch;
  };
}

#endif  // PROCTABLE_TEST_WIN32_HOOKS_H_
