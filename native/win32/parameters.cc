#include "win32/parameters.h"

#include <utility>

#include "win32/ntdll.h"
#include "win32/parse.h"

namespace proctable {
namespace {

// The sizes come from the process's own memory, so it must not be able to make us allocate any
// amount.
constexpr uint64_t kMaxSpanBytes = 16 << 20;

constexpr int kMaxEnvironmentReads = 4;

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
  Pointer console;
  uint32_t console_flags;
  Pointer unused2[3];
  NtString<Pointer> cwd;
  Pointer cwd_handle;
  NtString<Pointer> dll_path;
  NtString<Pointer> image_path;
  NtString<Pointer> command_line;
  Pointer environment;
  uint32_t unused3[9];
  NtString<Pointer> unused4[4];
  struct {
    uint32_t unused[2];
    NtString<Pointer> path;
  } drives[32];
  Pointer environment_bytes;
};

static_assert(offsetof(Peb<uint32_t>, parameters) == 0x10);
static_assert(offsetof(Parameters<uint32_t>, console_flags) == 0x14);
static_assert(offsetof(Parameters<uint32_t>, cwd) == 0x24);
static_assert(offsetof(Parameters<uint32_t>, command_line) == 0x40);
static_assert(offsetof(Parameters<uint32_t>, environment) == 0x48);
static_assert(offsetof(Parameters<uint32_t>, environment_bytes) == 0x290);
static_assert(offsetof(Peb<uint64_t>, parameters) == 0x20);
static_assert(offsetof(Parameters<uint64_t>, console_flags) == 0x18);
static_assert(offsetof(Parameters<uint64_t>, cwd) == 0x38);
static_assert(offsetof(Parameters<uint64_t>, command_line) == 0x70);
static_assert(offsetof(Parameters<uint64_t>, environment) == 0x80);
static_assert(offsetof(Parameters<uint64_t>, environment_bytes) == 0x3f0);

std::string ToUtf8(const std::string& utf16) { return Utf16ToUtf8(utf16.data(), utf16.size()); }

}  // namespace

ProcessParameters::ProcessParameters(Pid pid, uint64_t start) {
  if (process_.OpenExactly(pid, start, PROCESS_VM_READ)) return;
  const auto query = [this](ProcessInfo info, auto& reply) {
    return QueryProcess(process_.get(), info, &reply, sizeof reply) == NtStatus::kSuccess;
  };

  // A 32-bit process on 64-bit Windows has two PEBs, and keeps only its own up to date.
  uintptr_t peb32 = 0;
  if (!query(ProcessInfo::kWow64Peb, peb32)) return;
  is_32_bit_ = peb32 != 0;
  NtBasicInfo basic;
  if (is_32_bit_) {
    peb_ = peb32;
  } else if (query(ProcessInfo::kBasic, basic)) {
    peb_ = basic.peb;
  }
}

std::string ProcessParameters::CommandLine() const { return ToUtf8(Read(Locate().command_line)); }

// Windows ends it with a backslash, which process.cwd() keeps only for a drive's root.
std::string ProcessParameters::Directory() const {
  std::string path = ToUtf8(Read(Locate().directory));
  if (path.size() > 3 && path.back() == '\\') path.pop_back();
  return path;
}

// To set a variable, the process shifts the rest of the block or moves all of it, and may do so
// while we read. Such a copy can hold half of one value and half of another, so we read until two
// copies in a row agree.
std::optional<std::string> ProcessParameters::Environment() const {
  std::optional<std::string> previous;
  for (int reads = 0; reads < kMaxEnvironmentReads; reads++) {
    std::optional<std::string> block = ParseEnvironment(Read(Locate().environment));
    if (block && block == previous) return block;
    previous = std::move(block);
  }
  return {};
}

bool ProcessParameters::IgnoresCtrlC() const { return (Locate().console_flags & 1) != 0; }

template <typename Pointer>
ProcessParameters::Spans ProcessParameters::LocateWith() const {
  Peb<Pointer> peb;
  Parameters<Pointer> found;
  if (!Read(peb_, &peb, sizeof peb) || !Read(peb.parameters, &found, sizeof found)) return {};
  return {{found.command_line.address, found.command_line.bytes},
          {found.cwd.address, found.cwd.bytes},
          {found.environment, found.environment_bytes},
          found.console_flags};
}

ProcessParameters::Spans ProcessParameters::Locate() const {
  if (peb_ == 0) return {};
  return is_32_bit_ ? LocateWith<uint32_t>() : LocateWith<uintptr_t>();
}

bool ProcessParameters::Read(uint64_t address, void* buffer, size_t bytes) const {
  const auto* remote = reinterpret_cast<const void*>(static_cast<uintptr_t>(address));
  return ReadProcessMemory(process_.get(), remote, buffer, bytes, nullptr) != 0;
}

std::string ProcessParameters::Read(Span span) const {
  if (span.bytes == 0 || span.bytes > kMaxSpanBytes) return {};
  std::string copy(static_cast<size_t>(span.bytes), '\0');
  if (!Read(span.address, copy.data(), copy.size())) copy.clear();
  return copy;
}

}  // namespace proctable
