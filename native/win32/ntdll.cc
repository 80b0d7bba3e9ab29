#include "win32/ntdll.h"

namespace proctable {
namespace {

template <typename Function>
Function* Find(const char* name) {
  const HMODULE ntdll = GetModuleHandleW(L"ntdll.dll");
  if (!ntdll) return nullptr;
  // Compilers take void (*)() as the one function type that may be cast to any other.
  return reinterpret_cast<Function*>(reinterpret_cast<void (*)()>(GetProcAddress(ntdll, name)));
}

// PROCTABLE_TOOLHELP=1 is the way out where security software objects to the direct call.
bool WantsToolhelp() {
  wchar_t value[2];
  return GetEnvironmentVariableW(L"PROCTABLE_TOOLHELP", value, 2) == 1 && value[0] == L'1';
}

NtStatus QuerySystem(ULONG info, void* reply, ULONG size, ULONG& length) {
  using Function = LONG NTAPI(ULONG, void*, ULONG, ULONG*);
  static const auto call = WantsToolhelp() ? nullptr : Find<Function>("NtQuerySystemInformation");
  if (!call) return NtStatus::kNotImplemented;
  return static_cast<NtStatus>(call(info, reply, size, &length));
}

}  // namespace

NtStatus QueryProcessList(void* reply, ULONG size, ULONG& length) {
  constexpr ULONG kSystemProcessInformation = 5;
  return QuerySystem(kSystemProcessInformation, reply, size, length);
}

NtStatus QueryHandleList(void* reply, ULONG size) {
  constexpr ULONG kSystemExtendedHandleInformation = 64;
  ULONG length = 0;
  return QuerySystem(kSystemExtendedHandleInformation, reply, size, length);
}

NtStatus QueryFileUsers(HANDLE file, void* reply, ULONG size) {
  constexpr ULONG kFileProcessIdsUsingFileInformation = 47;
  using Function = LONG NTAPI(HANDLE, void*, void*, ULONG, ULONG);
  static const auto call = Find<Function>("NtQueryInformationFile");
  if (!call) return NtStatus::kNotImplemented;
  uintptr_t io_status[2] = {};
  return static_cast<NtStatus>(
      call(file, io_status, reply, size, kFileProcessIdsUsingFileInformation));
}

NtStatus QueryProcess(HANDLE process, ProcessInfo info, void* reply, ULONG size) {
  using Function = LONG NTAPI(HANDLE, ULONG, void*, ULONG, ULONG*);
  static const auto call = Find<Function>("NtQueryInformationProcess");
  if (!call) return NtStatus::kNotImplemented;
  return static_cast<NtStatus>(call(process, static_cast<ULONG>(info), reply, size, nullptr));
}

}  // namespace proctable
