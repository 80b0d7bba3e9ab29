// The calls that only ntdll offers. Microsoft may withdraw them, so they are looked up at run time.
#ifndef PROCTABLE_WIN32_NTDLL_H_
#define PROCTABLE_WIN32_NTDLL_H_

#include <cstdint>

#include "win32/win32.h"

namespace proctable {

// The NTSTATUS values that we tell apart.
enum class NtStatus : uint32_t {
  kSuccess = 0,
  kBufferOverflow = 0x80000005,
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

// SYSTEM_HANDLE_TABLE_ENTRY_INFO_EX.
struct NtHandle {
  uintptr_t object;
  uintptr_t pid;
  uintptr_t value;
  uint32_t access;
  uint16_t unused1;
  uint16_t type;
  uint32_t unused2[2];
};

// NtQuerySystemInformation(SystemProcessInformation). `length` is what it wrote, or would need.
NtStatus QueryProcessList(void* reply, ULONG size, ULONG& length);

// NtQuerySystemInformation(SystemExtendedHandleInformation). The reply is a pointer-sized count,
// a spare word, and an NtHandle for each handle of each process.
NtStatus QueryHandleList(void* reply, ULONG size);

// NtQueryInformationFile(FileProcessIdsUsingFileInformation). The reply is a 32-bit count, and from
// the second word on the pointer-sized PIDs.
NtStatus QueryFileUsers(HANDLE file, void* reply, ULONG size);

// NtQueryInformationProcess.
NtStatus QueryProcess(HANDLE process, ProcessInfo info, void* reply, ULONG size);

}  // namespace proctable

#endif  // PROCTABLE_WIN32_NTDLL_H_
