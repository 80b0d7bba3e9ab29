// Decodes what Windows hands back. Nothing here needs windows.h, so it is fuzzed on any system.
#ifndef PROCTABLE_WIN32_PARSE_H_
#define PROCTABLE_WIN32_PARSE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backend.h"

namespace proctable {

// Windows counts time in units of 100 ns.
constexpr double kTicksPerMs = 10000;

// UNICODE_STRING, as a process with pointers of this type sees it.
template <typename Pointer>
struct NtString {
  uint16_t bytes;
  uint16_t capacity;
  Pointer address;
};

// SYSTEM_PROCESS_INFORMATION. The SDK's winternl.h calls the times "reserved".
struct NtProcess {
  uint32_t next_offset;
  uint32_t threads;
  uint64_t private_working_set;
  uint64_t unused1[2];
  uint64_t create_time;
  uint64_t user_time;
  uint64_t kernel_time;
  NtString<uintptr_t> name;
  int32_t base_priority;
  uintptr_t pid;
  uintptr_t ppid;
  uint32_t handles;
  uint32_t unused2;
  uintptr_t unused3[2];
  uintptr_t virtual_size;
  uintptr_t unused4[2];
  uintptr_t working_set;
  uintptr_t unused5[7];
  uint64_t unused6[3];
  uint64_t read_bytes;
  uint64_t written_bytes;
  uint64_t unused7;
};

// SYSTEM_THREAD_INFORMATION. One for each thread follows its NtProcess.
struct NtThread {
  uint64_t unused1[3];
  uintptr_t unused2[4];
  uint32_t unused3[3];
  uint32_t state;
  uint32_t wait_reason;
};

// Appends a row for each process in a SystemProcessInformation reply, leaving out the idle process.
// The names are pointers into the reply, so `address` says where it was when the kernel wrote it.
// False if it is malformed.
bool ParseProcessList(std::string_view reply, uintptr_t address, std::vector<Row>& rows);

// Converts UTF-16LE, which need not be aligned, up to the first NUL. Windows allows unpaired
// surrogates; they become U+FFFD.
std::string Utf16ToUtf8(const void* text, size_t bytes);

// Converts a block of UTF-16 variables to UTF-8, in which each is followed by a NUL. An empty
// string ends the block, and without that it was cut short and gives nothing.
std::optional<std::string> ParseEnvironment(std::string_view block);

// Splits a command line as the C runtime does for main(), into the form of Row::argv.
std::string SplitCommandLine(std::string_view line);

}  // namespace proctable

#endif  // PROCTABLE_WIN32_PARSE_H_
