#include "win32/console.h"

#include <algorithm>

#include "win32/parameters.h"

namespace proctable {
namespace {

struct ViewCloser {
  void operator()(Addressee* view) const { UnmapViewOfFile(view); }
};

BOOL WINAPI SwallowCtrlC(DWORD event) { return event == CTRL_C_EVENT; }

Error Run(const std::wstring& program, std::wstring command_line, DWORD limit_ms) {
  STARTUPINFOW startup{};
  startup.cb = sizeof startup;
  PROCESS_INFORMATION started{};
  // The helper must not start out ignoring Ctrl-C. Wine would put it in a new group, and Wine sends
  // Ctrl-C only to the sender's group.
  const HearingChildren scope;
  // DETACHED_PROCESS starts the helper with no console, so that it can attach to another process's.
  // Node's spawn cannot do that without also creating a new group.
  if (!CreateProcessW(program.c_str(), command_line.data(), nullptr, nullptr, FALSE,
                      DETACHED_PROCESS, nullptr, nullptr, &startup, &started)) {
    return LastError("CreateProcessW");
  }
  const Handle process(started.hProcess), thread(started.hThread);
  // The wait is bounded, because attaching to a console blocks if that console's host has hung.
  if (WaitForSingleObject(process.get(), limit_ms) != WAIT_OBJECT_0) {
    TerminateProcess(process.get(), 1);
  }
  return {};
}

}  // namespace

Handle OpenUnasked(const Addressee& member) {
  const std::wstring name =
      L"proctable-unasked-" + std::to_wstring(member.pid) + L"-" + std::to_wstring(member.start);
  return Handle(CreateEventW(nullptr, FALSE, TRUE, name.c_str()));
}

Error RequestEnd(const std::wstring& helper, std::vector<Addressee>& members, DWORD limit_ms) {
  // The name has the time as well as the thread's id, because this thread's previous helper may
  // still be exiting, with its memory open.
  LARGE_INTEGER now;
  QueryPerformanceCounter(&now);
  const std::wstring name =
      L"proctable-" + std::to_wstring(GetCurrentThreadId()) + L"-" + std::to_wstring(now.QuadPart);
  const auto bytes = static_cast<DWORD>(members.size() * sizeof(Addressee));
  const Handle memory(
      CreateFileMappingW(INVALID_HANDLE_VALUE, nullptr, PAGE_READWRITE, 0, bytes, name.c_str()));
  if (!memory || GetLastError() == ERROR_ALREADY_EXISTS) return LastError("CreateFileMappingW");
  const std::unique_ptr<Addressee, ViewCloser> view(
      static_cast<Addressee*>(MapViewOfFile(memory.get(), FILE_MAP_WRITE, 0, 0, bytes)));
  if (!view) return LastError("MapViewOfFile");

  std::copy(members.begin(), members.end(), view.get());
  const std::wstring command_line =
      L"proctable-helper ask " + name + L" " + std::to_wstring(members.size());
  const Error error = Run(helper, command_line, limit_ms);
  std::copy_n(view.get(), members.size(), members.begin());
  return error;
}

std::vector<Pid> ListConsole() {
  // A buffer that is too short is left empty, and the answer is the length that it needs.
  for (std::vector<DWORD> pids(16);;) {
    const DWORD count = GetConsoleProcessList(pids.data(), static_cast<DWORD>(pids.size()));
    if (count <= pids.size()) return {pids.begin(), pids.begin() + count};
    pids.resize(2 * count);
  }
}

HearingChildren::HearingChildren() {
  ProcessHandle self;
  const auto pid = static_cast<Pid>(GetCurrentProcessId());
  was_ignoring_ = !self.Open(pid) && ProcessParameters(pid, self.start()).IgnoresCtrlC();
  if (!was_ignoring_) return;
  // Swap the "ignore Ctrl-C" flag, which children inherit, for a handler, which they do not.
  SetConsoleCtrlHandler(SwallowCtrlC, TRUE);
  SetConsoleCtrlHandler(nullptr, FALSE);
}

HearingChildren::~HearingChildren() {
  if (!was_ignoring_) return;
  SetConsoleCtrlHandler(nullptr, TRUE);
  SetConsoleCtrlHandler(SwallowCtrlC, FALSE);
}

}  // namespace proctable
