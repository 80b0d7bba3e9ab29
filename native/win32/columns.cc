#include "win32/columns.h"

#include <memory>
#include <string>

#include "win32/ntdll.h"
#include "win32/parse.h"
#include "win32/process_handle.h"

namespace proctable {
namespace {

// The head of a PEB.
template <typename Pointer>
struct Peb {
  Pointer unused[4];
  Pointer parameters;
};

// The head of RTL_USER_PROCESS_PARAMETERS.
template <typename Pointer>
struct Parameters {
  uint32_t unused1[4];
  Pointer unused2[5];
  NtString<Pointer> cwd;
  Pointer cwd_handle;
  NtString<Pointer> dll_path;
  NtString<Pointer> image_path;
  NtString<Pointer> command_line;
};

static_assert(offsetof(Peb<uint32_t>, parameters) == 0x10);
static_assert(offsetof(Parameters<uint32_t>, cwd) == 0x24);
static_assert(offsetof(Parameters<uint32_t>, command_line) == 0x40);
static_assert(offsetof(Peb<uint64_t>, parameters) == 0x20);
static_assert(offsetof(Parameters<uint64_t>, cwd) == 0x38);
static_assert(offsetof(Parameters<uint64_t>, command_line) == 0x70);

enum class Parameter { kCommandLine, kDirectory };

bool ReadMemory(HANDLE process, uintptr_t address, void* buffer, size_t size) {
  return ReadProcessMemory(process, reinterpret_cast<void*>(address), buffer, size, nullptr) != 0;
}

template <typename Pointer>
std::string ReadFromPeb(HANDLE process, uintptr_t address, Parameter which) {
  Peb<Pointer> peb;
  Parameters<Pointer> parameters;
  if (!ReadMemory(process, address, &peb, sizeof peb) ||
      !ReadMemory(process, peb.parameters, &parameters, sizeof parameters)) {
    return {};
  }
  const auto& text = which == Parameter::kDirectory ? parameters.cwd : parameters.command_line;
  std::string utf16(text.bytes, '\0');
  if (!ReadMemory(process, text.address, utf16.data(), utf16.size())) return {};
  return Utf16ToUtf8(utf16.data(), utf16.size());
}

// Security software frowns on PROCESS_VM_READ, so it is asked for only where nothing less will do.
std::string ReadParameter(const Row& row, Parameter which) {
  ProcessHandle process;
  if (process.OpenExactly(row.pid, row.start, PROCESS_VM_READ)) return {};

  // A 32-bit process on 64-bit Windows has two PEBs, and keeps only its own up to date.
  uintptr_t peb32 = 0;
  if (QueryProcess(process.get(), ProcessInfo::kWow64Peb, &peb32, sizeof peb32) !=
      NtStatus::kSuccess) {
    return {};
  }
  if (peb32 != 0) return ReadFromPeb<uint32_t>(process.get(), peb32, which);

  NtBasicInfo basic;
  if (QueryProcess(process.get(), ProcessInfo::kBasic, &basic, sizeof basic) !=
      NtStatus::kSuccess) {
    return {};
  }
  return ReadFromPeb<uintptr_t>(process.get(), basic.peb, which);
}

std::string ReadCommandLine(const ProcessHandle& process, const Row& row) {
  struct Reply {
    NtString<const void*> line;
    char text[UINT16_MAX + 1];  // all that an NtString can count
  };
  const std::unique_ptr<Reply> reply(new Reply);
  switch (QueryProcess(process.get(), ProcessInfo::kCommandLine, reply.get(), sizeof(Reply))) {
    case NtStatus::kSuccess:
      return Utf16ToUtf8(reply->line.address, reply->line.bytes);
    case NtStatus::kNotImplemented:
    case NtStatus::kInvalidInfoClass:  // Wine
      return ReadParameter(row, Parameter::kCommandLine);
    default:
      return {};
  }
}

// Windows ends it with a backslash, which process.cwd() keeps only for a drive's root.
std::string ReadDirectory(const Row& row) {
  std::string path = ReadParameter(row, Parameter::kDirectory);
  if (path.size() > 3 && path.back() == '\\') path.pop_back();
  return path;
}

}  // namespace

void ReadTextColumns(uint32_t columns, Row& row) {
  if (row.state == State::kZombie) return;
  ProcessHandle process;
  if ((columns & (kArgv | kExe)) && !process.OpenExactly(row.pid, row.start)) {
    if (columns & kArgv) row.argv = SplitCommandLine(ReadCommandLine(process, row));
    if (columns & kExe) row.exe = process.ImagePath(0);
  }
  if (columns & kCwd) row.cwd = ReadDirectory(row);
}

}  // namespace proctable
