#include <algorithm>
#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "win32/list.h"
#include "win32/ntdll.h"
#include "win32/parse.h"
#include "win32/process_handle.h"

namespace proctable {
namespace {

constexpr char kSyscall[] = "NtQuerySystemInformation";
constexpr size_t kMaxReplySize = size_t{1} << 30;

// A buffer that is too small costs a whole walk of the kernel's list, so the last size is kept.
std::atomic<size_t> size_hint{256 * 1024};

size_t WithHeadroom(size_t size) { return size + size / 4; }

Error ReadRows(std::vector<Row>& rows) {
  for (size_t size = size_hint; size <= kMaxReplySize;) {
    const std::unique_ptr<char[]> reply(new char[size]);
    ULONG length = 0;
    const NtStatus status = QueryProcessList(reply.get(), static_cast<ULONG>(size), length);
    if (status == NtStatus::kInfoLengthMismatch || status == NtStatus::kBufferTooSmall) {
      size = WithHeadroom(std::clamp<size_t>(length, size, kMaxReplySize));
      continue;
    }
    if (status != NtStatus::kSuccess) return {EIO, kSyscall};

    const auto address = reinterpret_cast<uintptr_t>(reply.get());
    if (length > size || !ParseProcessList({reply.get(), length}, address, rows) || rows.empty()) {
      return {EIO, kSyscall, "the reply is malformed"};
    }
    size_hint = WithHeadroom(length);
    return {};
  }
  return {ENOMEM, kSyscall};
}

// Having no threads is not proof: Secure System has none, nor has a process still being created.
bool IsProvenDead(const Row& row) {
  ProcessHandle process;
  if (Error error = process.OpenExactly(row.pid, row.start)) return error.code == ESRCH;
  bool exited = false;
  return !process.HasExited(exited) && exited;
}

}  // namespace

Error ListWithNtdll(Table& table) {
  std::vector<Row> rows;
  if (Error error = ReadRows(rows)) return error;
  for (Row& row : rows) {
    if (row.threads == 0 && IsProvenDead(row)) row.state = State::kZombie;
  }
  table.rows = std::move(rows);
  return {};
}

}  // namespace proctable
