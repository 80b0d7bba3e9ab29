#include "win32/columns.h"

#include <memory>
#include <string>

#include "environment.h"
#include "win32/account_names.h"
#include "win32/ntdll.h"
#include "win32/parameters.h"
#include "win32/parse.h"
#include "win32/process_handle.h"

namespace proctable {
namespace {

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
      return ProcessParameters(row.pid, row.start).CommandLine();
    default:
      return {};
  }
}

// The numbers by which os.getPriority() gives the priority classes.
int ReadNice(const ProcessHandle& process) {
  switch (GetPriorityClass(process.get())) {
    case REALTIME_PRIORITY_CLASS:
      return -20;
    case HIGH_PRIORITY_CLASS:
      return -14;
    case ABOVE_NORMAL_PRIORITY_CLASS:
      return -7;
    case NORMAL_PRIORITY_CLASS:
      return 0;
    case BELOW_NORMAL_PRIORITY_CLASS:
      return 10;
    case IDLE_PRIORITY_CLASS:
      return 19;
    default:
      return kUnknownNice;
  }
}

// To Windows, Path and PATH are one variable.
bool IsSameVariable(std::string_view a, std::string_view b) {
  return CompareStringOrdinal(Widen(a).c_str(), -1, Widen(b).c_str(), -1, TRUE) == CSTR_EQUAL;
}

void ReadThroughHandle(uint32_t columns, AccountNames& accounts, Row& row) {
  ProcessHandle process;
  if (process.OpenExactly(row.pid, row.start)) return;
  if (columns & kArgv) row.argv = SplitCommandLine(ReadCommandLine(process, row));
  if (columns & kExe) row.exe = process.ImagePath(0);
  if (columns & kNice) row.nice = ReadNice(process);
  if (columns & kUser) row.user = accounts.Of(process);
}

void ReadFromMemory(const Query& query, Row& row) {
  const ProcessParameters parameters(row.pid, row.start);
  if (query.columns & kCwd) row.cwd = parameters.Directory();
  if (query.columns & kEnv) {
    const std::optional<std::string> block = parameters.Environment();
    if (block) row.env = SelectVariables(*block, query.env, IsSameVariable);
  }
}

}  // namespace

void CompleteRows(const Query& query, std::vector<Row>& rows) {
  AccountNames accounts;
  for (Row& row : rows) {
    if (row.state == State::kZombie) continue;
    if (query.columns & (kArgv | kExe | kNice | kUser)) {
      ReadThroughHandle(query.columns, accounts, row);
    }
    if (query.columns & (kCwd | kEnv)) ReadFromMemory(query, row);
  }
}

}  // namespace proctable
