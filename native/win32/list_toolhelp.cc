#include <map>
#include <utility>
#include <vector>

#include "win32/list.h"
#include "win32/parse.h"
#include "win32/process_handle.h"

// These two need windows.h first.
#include <psapi.h>
#include <tlhelp32.h>

namespace proctable {
namespace {

constexpr int kMaxSnapshots = 8;

// By PID. An empty handle stands for a process that would not open.
using Pins = std::map<Pid, ProcessHandle>;

Error TakeSnapshot(std::vector<Row>& rows) {
  const HANDLE created = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
  if (created == INVALID_HANDLE_VALUE) return LastError("CreateToolhelp32Snapshot");
  const Handle snapshot(created);

  PROCESSENTRY32W entry{};
  entry.dwSize = sizeof entry;
  if (!Process32FirstW(snapshot.get(), &entry)) return LastError("Process32FirstW");
  do {
    if (entry.th32ProcessID == 0) continue;
    Row& row = rows.emplace_back();
    row.pid = static_cast<Pid>(entry.th32ProcessID);
    row.ppid = static_cast<Pid>(entry.th32ParentProcessID);
    row.threads = static_cast<int32_t>(entry.cntThreads);
    row.name = Utf16ToUtf8(entry.szExeFile, sizeof entry.szExeFile);
  } while (Process32NextW(snapshot.get(), &entry));
  return GetLastError() == ERROR_NO_MORE_FILES ? Error{} : LastError("Process32NextW");
}

Error Pin(Pid pid, Pins& pins) {
  ProcessHandle process;
  const Error error = process.Open(pid);
  if (error.code == ENOMEM || error.code == EMFILE) return error;
  if (error.code != ESRCH) pins.emplace(pid, std::move(process));
  return {};
}

Error Complete(const ProcessHandle& process, uint32_t columns, Row& row) {
  bool exited = false;
  if (Error error = process.HasExited(exited)) return error;
  if (exited) row.state = State::kZombie;
  row.start = process.start();
  row.cpu_time_ms = process.cpu_time_ms();
  row.system_time_ms = process.system_time_ms();

  // Under this name it is in kernel32, so psapi.dll need not be loaded.
  PROCESS_MEMORY_COUNTERS memory;
  if ((columns & kRss) && K32GetProcessMemoryInfo(process.get(), &memory, sizeof memory)) {
    row.rss_bytes = static_cast<double>(memory.WorkingSetSize);
  }
  IO_COUNTERS io;
  if ((columns & (kReadBytes | kWrittenBytes)) && GetProcessIoCounters(process.get(), &io)) {
    row.read_bytes = static_cast<double>(io.ReadTransferCount);
    row.written_bytes = static_cast<double>(io.WriteTransferCount);
  }
  DWORD handles;
  if ((columns & kDescriptors) && GetProcessHandleCount(process.get(), &handles)) {
    row.descriptors = handles;
  }
  return {};
}

}  // namespace

// A PID may be reused between a snapshot and our opening of the process. An open handle prevents
// reuse, so an entry is believed only if we had its process open before the snapshot was taken.
// That takes at least two snapshots.
Error ListWithToolhelp(uint32_t columns, Table& table) {
  Pins pins;
  std::vector<Row> pinned;
  table.settled = false;
  for (int taken = 0; taken < kMaxSnapshots && !table.settled; taken++) {
    std::vector<Row> rows;
    if (Error error = TakeSnapshot(rows)) return error;
    pinned.clear();
    for (Row& row : rows) {
      if (pins.count(row.pid) != 0) {
        pinned.push_back(std::move(row));
      } else if (Error error = Pin(row.pid, pins)) {
        return error;
      }
    }
    table.settled = pinned.size() == rows.size();
  }

  for (Row& row : pinned) {
    const ProcessHandle& process = pins[row.pid];
    if (!process) {
      table.unreadable.push_back({row.pid, row.ppid});
      continue;
    }
    if (Error error = Complete(process, columns, row)) return error;
    table.rows.push_back(std::move(row));
  }
  return {};
}

}  // namespace proctable
