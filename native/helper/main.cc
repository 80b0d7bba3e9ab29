// proctable-helper.exe does the two things on Windows that take a process of their own.
//
//   ask MEMORY COUNT              Asks a tree to end. Only a process with no console can attach to
//                                 another's, and the program that loads the addon needs its own.
//   run PROGRAM COMMAND_LINE      Stands in for a program whose command line must arrive exactly as
//                                 it is, when a library that quotes arguments does the spawning.
#include <cstdio>
#include <cwchar>

#include "helper/ask.h"

namespace proctable {
namespace {

constexpr int kFailed = 125;
constexpr int kCannotRun = 126;

int AskThrough(const wchar_t* name, size_t count) {
  SetConsoleCtrlHandler(nullptr, TRUE);  // a key may be pressed on a console that we only inspect
  const Handle memory(OpenFileMappingW(FILE_MAP_WRITE, FALSE, name));
  void* const view =
      memory ? MapViewOfFile(memory.get(), FILE_MAP_WRITE, 0, 0, count * sizeof(Addressee))
             : nullptr;
  if (!view) return kFailed;
  Ask(static_cast<Addressee*>(view), count);
  return 0;
}

// The program that we run gets these keys too. We ignore them, so as to exit only when it does.
BOOL WINAPI OutlastKeys(DWORD event) { return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT; }

int Run(const wchar_t* program, wchar_t* command_line) {
  SetConsoleCtrlHandler(OutlastKeys, TRUE);
  STARTUPINFOW startup;
  GetStartupInfoW(&startup);  // with the streams that we were given
  PROCESS_INFORMATION started{};
  if (!CreateProcessW(program, command_line, nullptr, nullptr, TRUE, 0, nullptr, nullptr, &startup,
                      &started)) {
    std::fprintf(stderr, "proctable: cannot run %ls: error %lu\n", program, GetLastError());
    return kCannotRun;
  }
  DWORD exit_code = kFailed;
  WaitForSingleObject(started.hProcess, INFINITE);
  GetExitCodeProcess(started.hProcess, &exit_code);
  return static_cast<int>(exit_code);
}

}  // namespace
}  // namespace proctable

int wmain(int argc, wchar_t** argv) {
  if (argc == 4 && !std::wcscmp(argv[1], L"ask")) {
    return proctable::AskThrough(argv[2], std::wcstoul(argv[3], nullptr, 10));
  }
  if (argc == 4 && !std::wcscmp(argv[1], L"run")) return proctable::Run(argv[2], argv[3]);
  std::fputs("proctable: spawn the command and args of contain() as they are, with no shell\n",
             stderr);
  return proctable::kFailed;
}
