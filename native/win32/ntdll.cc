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

}  // namespace

NtStatus QueryProcessList(void* reply, ULONG size, ULONG& length) {
  constexpr ULONG kSystemProcessInformation = 5;
  using Function = LONG NTAPI(ULONG, void*, ULONG, ULONG*);
  static const auto call = WantsToolhelp() ? nullptr : Find<Function>("NtQuerySystemInformation");
  if (!call) return NtStatus::kNotImplemented;
  return static_cast<NtStatus>(call(kSystemProcessInformation, reply, size, &length));
}

NtStatus QueryProcess(HANDLE process, ProcessInfo info, void* reply, ULONG size) {
  using Function = LONG NTAPI(HANDLE, ULONG, void*, ULONG, ULONG*);
  static const auto call = Find<Function>("NtQueryInformationProcess");
  if (!call) return NtStatus::kNotImplemented;
  return static_cast<NtStatus>(call(process, static_cast<ULONG>(info), reply, size, nullptr));
}

}  // namespace proctable
