// Linked in place of native/win32/ntdll.cc.
#include "hooks.h"

#include <winternl.h>

#include "win32/parse.h"

using proctable::NtBasicInfo;
using proctable::NtProcess;
using proctable::NtStatus;
using proctable::NtThread;
using proctable::ProcessInfo;

// Our layouts against mingw's, which name the fields that Microsoft's leave reserved.
#define SAME_OFFSET(ours, field, theirs, their_field) \
  static_assert(offsetof(ours, field) == offsetof(theirs, their_field))
static_assert(sizeof(NtProcess) == sizeof(SYSTEM_PROCESS_INFORMATION));
static_assert(sizeof(NtThread) == sizeof(SYSTEM_THREADS));
static_assert(sizeof(NtBasicInfo) == sizeof(PROCESS_BASIC_INFORMATION));
SAME_OFFSET(NtProcess, create_time, SYSTEM_PROCESS_INFORMATION, CreateTime);
SAME_OFFSET(NtProcess, kernel_time, SYSTEM_PROCESS_INFORMATION, KernelTime);
SAME_OFFSET(NtProcess, ppid, SYSTEM_PROCESS_INFORMATION, InheritedFromUniqueProcessId);
SAME_OFFSET(NtProcess, working_set, SYSTEM_PROCESS_INFORMATION,
            VirtualMemoryCounters.WorkingSetSize);
SAME_OFFSET(NtProcess, handles, SYSTEM_PROCESS_INFORMATION, HandleCount);
SAME_OFFSET(NtProcess, virtual_size, SYSTEM_PROCESS_INFORMATION, VirtualMemoryCounters.VirtualSize);
SAME_OFFSET(NtProcess, read_bytes, SYSTEM_PROCESS_INFORMATION, IoCounters.ReadTransferCount);
SAME_OFFSET(NtProcess, written_bytes, SYSTEM_PROCESS_INFORMATION, IoCounters.WriteTransferCount);
SAME_OFFSET(NtThread, state, SYSTEM_THREADS, State);
SAME_OFFSET(NtThread, wait_reason, SYSTEM_THREADS, WaitReason);
SAME_OFFSET(NtBasicInfo, ppid, PROCESS_BASIC_INFORMATION, InheritedFromUniqueProcessId);

namespace {

template <typename Function>
Function* InKernel32(const char* name) {
  const FARPROC address = GetProcAddress(GetModuleHandleW(L"kernel32.dll"), name);
  return reinterpret_cast<Function*>(reinterpret_cast<void (*)()>(address));
}

HANDLE WINAPI HookedOpen(DWORD access, BOOL inherit, DWORD pid) {
  const DWORD error = hooks.open ? hooks.open(pid) : 0;
  if (error == 0) return InKernel32<decltype(HookedOpen)>("OpenProcess")(access, inherit, pid);
  SetLastError(error);
  return nullptr;
}

BOOL WINAPI HookedTerminate(HANDLE process, UINT exit_code) {
  if (!hooks.terminate) return ReallyTerminate(process, exit_code);
  SetLastError(hooks.terminate(process));
  return FALSE;
}

BOOL WINAPI HookedRead(HANDLE process, LPCVOID address, void* buffer, SIZE_T size, SIZE_T* read) {
  if (hooks.read_memory) hooks.read_memory();
  return InKernel32<decltype(HookedRead)>("ReadProcessMemory")(process, address, buffer, size,
                                                               read);
}

DWORD WINAPI HookedName(HANDLE file, wchar_t* name, DWORD size, DWORD flags) {
  if (hooks.name_file) hooks.name_file(file);
  return InKernel32<decltype(HookedName)>("GetFinalPathNameByHandleW")(file, name, size, flags);
}

}  // namespace

// Calls to a DLL go through these slots, and the linker prefers ours to the import library's.
extern "C" {
auto* __imp_GetFinalPathNameByHandleW = HookedName;
auto* __imp_OpenProcess = HookedOpen;
auto* __imp_ReadProcessMemory = HookedRead;
auto* __imp_TerminateProcess = HookedTerminate;
}

BOOL ReallyTerminate(HANDLE process, UINT exit_code) {
  return InKernel32<decltype(HookedTerminate)>("TerminateProcess")(process, exit_code);
}

NtStatus ReallyList(void* reply, ULONG size, ULONG& length) {
  return NtStatus(NtQuerySystemInformation(SystemProcessInformation, reply, size, &length));
}

NtStatus ReallyQuery(HANDLE process, ProcessInfo info, void* reply, ULONG size) {
  return NtStatus(NtQueryInformationProcess(process, PROCESSINFOCLASS(info), reply, size, nullptr));
}

NtStatus proctable::QueryProcessList(void* reply, ULONG size, ULONG& length) {
  return hooks.list ? hooks.list(reply, size, length) : ReallyList(reply, size, length);
}

NtStatus proctable::QueryHandleList(void* reply, ULONG size) {
  if (hooks.handles) return hooks.handles(reply, size);
  return NtStatus(NtQuerySystemInformation(SYSTEM_INFORMATION_CLASS(64), reply, size, nullptr));
}

NtStatus proctable::QueryFileUsers(HANDLE file, void* reply, ULONG size) {
  return hooks.file_users ? hooks.file_users(file, reply, size) : NtStatus::kNotImplemented;
}

NtStatus proctable::QueryProcess(HANDLE process, ProcessInfo info, void* reply, ULONG size) {
  return hooks.query ? hooks.query(process, info, reply, size)
                     : ReallyQuery(process, info, reply, size);
}
