// Wine lists handles and mappings, but does not name the users of a file: a hook does that here.
#include "files.h"

#include "../harness.h"
#include "child.h"
#include "hooks.h"
#include "win32/parse.h"

using namespace proctable;

namespace {

using Pids = std::vector<Pid>;

// A new folder with one file in it.
struct Worktree {
  std::wstring folder;
  std::wstring file;

  Worktree() {
    static int count = 0;
    wchar_t temporary[MAX_PATH];
    CHECK(GetTempPathW(MAX_PATH, temporary));
    folder = temporary + std::to_wstring(GetCurrentProcessId()) + L"-" + std::to_wstring(count++);
    file = folder + L"\\a";
    CHECK(CreateDirectoryW(folder.c_str(), nullptr));
    Open(file, GENERIC_WRITE, CREATE_NEW);
  }
  ~Worktree() {
    DeleteFileW(file.c_str());
    RemoveDirectoryW(folder.c_str());
  }

  static Handle Open(const std::wstring& path, DWORD access, DWORD how = OPEN_EXISTING) {
    const HANDLE handle = CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                      nullptr, how, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
    CHECK(handle != INVALID_HANDLE_VALUE);
    return Handle(handle);
  }
};

void Give(const Child& child, const Handle& handle) {
  HANDLE theirs;
  CHECK(DuplicateHandle(GetCurrentProcess(), handle.get(), child.handle(), &theirs, 0, FALSE,
                        DUPLICATE_SAME_ACCESS));
}

struct Answer {
  Pids users, withheld;
  bool hidden;
};

Answer Ask(const std::wstring& path, Pids among) {
  std::sort(among.begin(), among.end());
  FileUsers found;
  CHECK(!ReadFileUsers({Utf16ToUtf8(path.data(), path.size() * 2), false, among}, found));
  Answer answer{{}, found.withheld, found.hidden};
  for (const Holder& user : found.users) answer.users.push_back(user.pid);
  return answer;
}

// As on Windows, the caller is named too, for the handle through which it asks.
void NameAsUsers(Pids pids) {
  pids.push_back(GetCurrentProcessId());
  hooks.file_users = [pids](HANDLE, void* reply, ULONG size) {
    auto* const words = static_cast<uintptr_t*>(reply);
    if (size < (pids.size() + 1) * sizeof *words) return NtStatus::kInfoLengthMismatch;
    words[0] = 0xdeadbeef00000000 | pids.size();
    std::copy(pids.begin(), pids.end(), words + 1);
    return NtStatus::kSuccess;
  };
}

}  // namespace

TEST(AFolderIsUsedByWhoeverHasAFileOpenAndNotByAnOnlooker) {
  const Worktree tree;
  const Child user, onlooker;
  Give(user, Worktree::Open(tree.file, GENERIC_READ));
  Give(onlooker, Worktree::Open(tree.file, FILE_READ_ATTRIBUTES));
  Give(onlooker, Worktree::Open(tree.folder, FILE_LIST_DIRECTORY));
  const Answer answer = Ask(tree.folder, {user.pid, onlooker.pid});
  CHECK(answer.users == Pids{user.pid} && answer.withheld.empty() && !answer.hidden);
}

TEST(AMappingCountsAfterItsHandlesAreClosed) {
  const Worktree tree;
  const Pid self = GetCurrentProcessId();
  const auto map = [&] {
    const Handle file = Worktree::Open(tree.file, GENERIC_READ | GENERIC_WRITE);
    const Handle section(CreateFileMappingW(file.get(), nullptr, PAGE_READWRITE, 0, 1, nullptr));
    return MapViewOfFile(section.get(), FILE_MAP_READ, 0, 0, 0);
  };
  void* const view = map();
  CHECK(Ask(tree.folder, {self}).users == Pids{self});
  UnmapViewOfFile(view);
  CHECK(Ask(tree.folder, {self}).users.empty());
}

TEST(WindowsSpeaksForThoseWhoRefuseTheSearchOfAFile) {
  const Worktree tree;
  const Child user, onlooker, closed_user, closed_stranger;
  Give(user, Worktree::Open(tree.file, GENERIC_READ));
  Give(onlooker, Worktree::Open(tree.file, FILE_READ_ATTRIBUTES));
  hooks.open = [&](DWORD pid) {
    const bool is_closed = Pid(pid) == closed_user.pid || Pid(pid) == closed_stranger.pid;
    return is_closed ? ERROR_ACCESS_DENIED : 0;
  };
  Pids named(5000, 1);  // too many for the first buffer
  named.insert(named.end(), {user.pid, onlooker.pid, closed_user.pid});
  NameAsUsers(named);
  const Pids all = {user.pid, onlooker.pid, closed_user.pid, closed_stranger.pid};
  const Answer answer = Ask(tree.file, all);
  CHECK(answer.users ==
        Pids{std::min(user.pid, closed_user.pid), std::max(user.pid, closed_user.pid)});
  CHECK(answer.withheld.empty() && !answer.hidden);
  CHECK(Ask(tree.folder, all).withheld.size() == 2);
  CHECK(Ask(tree.file, {Pid(GetCurrentProcessId())}).users.empty());
}

TEST(AMissingCallIsNeverTakenForNobody) {
  const Worktree tree;
  const Child user;
  Give(user, Worktree::Open(tree.file, GENERIC_READ));
  const Answer unnamed = Ask(tree.file, {user.pid});
  CHECK(unnamed.users == Pids{user.pid} && unnamed.hidden);

  hooks.handles = [](void*, ULONG) { return NtStatus::kNotImplemented; };
  const Answer unlisted = Ask(tree.folder, {user.pid});
  CHECK(unlisted.users.empty() && unlisted.hidden);
  NameAsUsers({user.pid});
  CHECK(Ask(tree.file, {user.pid}).users == Pids{user.pid});
}

TEST(APipeIsNotAskedForItsNameAndAStuckFileIsLeftBehind) {
  const Worktree tree;
  const Child piped, stuck;
  HANDLE ends[2];
  CHECK(CreatePipe(&ends[0], &ends[1], nullptr, 0));
  for (const HANDLE end : ends) Give(piped, Handle(end));
  Give(stuck, Worktree::Open(tree.file, GENERIC_WRITE));
  // On Windows these would wait behind a read of the pipe, and a request for a lock on the file.
  static const Handle never(CreateEventW(nullptr, TRUE, FALSE, nullptr));
  hooks.name_file = [](HANDLE file) {
    FILE_STANDARD_INFO info{};
    GetFileInformationByHandleEx(file, FileStandardInfo, &info, sizeof info);
    const bool is_ours = !info.Directory && info.EndOfFile.QuadPart == 0;
    if (is_ours || GetFileType(file) == FILE_TYPE_PIPE) WaitForSingleObject(never.get(), INFINITE);
  };
  const Answer answer = Ask(tree.folder, {piped.pid, stuck.pid});
  CHECK(answer.users.empty() && answer.withheld == Pids{stuck.pid});
}
