// The calls that only ntdll offers. Microsoft may withdraw them, so they are looked up at run time.
#ifndef PROCTABLE_WIN32_NTDLL_H_
#define PROCTABLE_WIN32_NTDLL_H_

#include <cstdint>

#include "win32/win32.h"

namespace proctable {

// The NTSTATUS values that we tell apart.
enum class NtStatus : uint32_t {
  kSuccess = 0,
  kNotImplemented = 0xc0000002,  // also when ntdll lacks the call
  kInvalidInfoClass = 0xc0000003,
  kInfoLengthMismatch = 0xc0000004,
  kBufferTooSmall = 0xc0000023,
};

enum class ProcessInfo : ULONG { kBasic = 0, kWow64Peb = 26, kCommandLine = 60 };

// PROCESS_BASIC_INFORMATION.
struct NtBasicInfo {
  int32_t exit_status;
  uintptr_t peb;
  uintptr_t affinity;
  int32_t base_priority;
  uintptr_t pid;
  uintptr_t ppid;
};

// NtQuerySystemInformation(SystemProcessInformation). `length` is what it wrote, or would need.
NtStatus QueryProcessList(void* reply, ULONG size, ULONG& length);

// NtQueryInformationProcess.
NtStatus QueryProcess(HANDLE process, ProcessInfo info, void* reply, ULONG size);

}  // namespace proctable

#endif  // PROCTABLE_WIN32_NTDLL_H_
