#include "helper/ask.h"

#include <algorithm>
#include <cwchar>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "win32/ntdll.h"
#include "win32/parameters.h"
#include "win32/process_handle.h"

namespace proctable {
namespace {

constexpr int kMostGenerations = 64;
constexpr int kMostListings = 16;

// A console's window reports the PID of one of its clients as its own, but closing it would end
// every process on that console.
bool IsConsoleWindow(HWND window) {
  wchar_t name[32] = L"";
  GetClassNameW(window, name, 32);
  return !std::wcscmp(name, L"ConsoleWindowClass") || !std::wcscmp(name, L"PseudoConsoleWindow");
}

// Another kill's helper may be on the same console just now. It ignores Ctrl-C.
bool IsGoneOrHelper(Pid pid) {
  ProcessHandle process;
  if (Error error = process.Open(pid)) return error.code == ESRCH;
  const std::string path = process.ImagePath(0);
  return path.substr(path.rfind('\\') + 1) == "proctable-helper.exe";
}

// Claims the right to send the member Ctrl-C. False if another kill, still under way, has sent one.
bool ClaimFirstRequest(const Addressee* member) {
  const Handle unasked = OpenUnasked(*member);
  return !unasked || WaitForSingleObject(unasked.get(), 0) == WAIT_OBJECT_0;
}

class Request {
 public:
  // Each member is held open from here on, so that its PID cannot come to mean a stranger.
  Request(Addressee* members, size_t count) : room_(members), end_(members + count) {
    for (; room_ != end_ && room_->pid != 0; room_++) {
      ProcessHandle process;
      if (!process.OpenExactly(room_->pid, room_->start)) Hold(room_, std::move(process));
    }
  }

  void CloseWindows() {
    EnumWindows(
        [](HWND window, LPARAM self) -> BOOL {
          reinterpret_cast<Request*>(self)->Close(window);
          return TRUE;
        },
        reinterpret_cast<LPARAM>(this));
  }

  void InterruptConsoles() {
    std::set<Pid> visited;
    for (const auto& [pid, member] : members_) {
      if (!member->is_to_end || visited.count(pid)) continue;
      if (!AttachConsole(static_cast<DWORD>(pid))) continue;
      SetConsoleCtrlHandler(nullptr, TRUE);  // we are among those that it reaches
      for (Pid client : ListConsole()) visited.insert(client);
      InterruptOwnConsole();
      FreeConsole();
    }
  }

 private:
  void Hold(Addressee* member, ProcessHandle process) {
    members_.emplace(member->pid, member);
    held_.push_back(std::move(process));
  }

  Addressee* Find(Pid pid) const {
    const auto found = members_.find(pid);
    return found == members_.end() ? nullptr : found->second;
  }

  // Closes only the windows that a user would: not hidden ones, and not dialogs.
  void Close(HWND window) {
    DWORD pid = 0;
    GetWindowThreadProcessId(window, &pid);
    Addressee* const member = Find(static_cast<Pid>(pid));
    if (!member || !member->is_to_end || IsConsoleWindow(window)) return;
    const HWND owner = GetWindow(window, GW_OWNER);
    if (!IsWindowVisible(window) || (owner && IsWindowVisible(owner))) return;
    if (PostMessageW(window, WM_CLOSE, 0, 0)) member->was_reached = true;
  }

  // Finds a process on the console among the members. The tree may have had children since it was
  // listed, so a descendant of a member is added while there is room, and is to end if its parent
  // is. Null for a stranger, or a process that has gone.
  Addressee* FindOrAdmit(Pid pid, int generations = kMostGenerations) {
    if (Addressee* member = Find(pid)) return member;
    ProcessHandle process;
    NtBasicInfo basic;
    if (generations == 0 || room_ == end_ || process.Open(pid) ||
        QueryProcess(process.get(), ProcessInfo::kBasic, &basic, sizeof basic) !=
            NtStatus::kSuccess) {
      return nullptr;
    }
    const Addressee* parent = FindOrAdmit(static_cast<Pid>(basic.ppid), generations - 1);
    // A parent's PID may have gone to a younger process.
    if (!parent || parent->start > process.start() || room_ == end_) return nullptr;
    *room_ = {process.start(), pid, parent->is_to_end};
    Hold(room_, std::move(process));
    return room_++;
  }

  // Ctrl-C goes to every process on the console, so it is sent only if all of them are to end. One
  // may attach while we check the others, so we list them again until nobody is new, and send it
  // straight after that listing.
  void InterruptOwnConsole() {
    std::set<Pid> judged{static_cast<Pid>(GetCurrentProcessId())};
    std::vector<Addressee*> hearers;
    for (int listings = 0; listings < kMostListings; listings++) {
      const size_t known = judged.size();
      const std::vector<Pid> clients = ListConsole();
      if (clients.empty()) return;
      for (Pid pid : clients) {
        if (!judged.insert(pid).second) continue;
        Addressee* const member = FindOrAdmit(pid);
        if (!member && IsGoneOrHelper(pid)) continue;
        if (!member || !member->is_to_end) return;
        if (!ProcessParameters(pid, member->start).IgnoresCtrlC()) hearers.push_back(member);
      }
      if (judged.size() > known) continue;
      if (hearers.empty()) return;
      const bool is_first = std::all_of(hearers.begin(), hearers.end(), ClaimFirstRequest);
      if (is_first && !GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0)) return;
      for (Addressee* member : hearers) member->was_reached = true;
      return;
    }
  }

  std::map<Pid, Addressee*> members_;
  std::vector<ProcessHandle> held_;
  Addressee* room_;
  Addressee* end_;
};

}  // namespace

void Ask(Addressee* members, size_t count) {
  Request request(members, count);
  request.CloseWindows();
  request.InterruptConsoles();
}

}  // namespace proctable
