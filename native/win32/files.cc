// Who uses a file: each process's working folder, handles and mappings. Windows names the users of
// one file, but not of what is under a folder, and to ask about each file would walk every handle
// on the machine each time.
#include "files.h"

#include <atomic>
#include <cstring>
#include <map>
#include <memory>
#include <new>
#include <utility>

#include "win32/file_target.h"
#include "win32/ntdll.h"
#include "win32/parameters.h"
#include "win32/process_handle.h"
// This needs the definitions above.
#include <psapi.h>

namespace proctable {
namespace {

// The rights that make a handle count as a use. One with none of them, such as a search's own, can
// only read the file's attributes.
constexpr DWORD kUsingAccess =
    FILE_READ_DATA | FILE_WRITE_DATA | FILE_APPEND_DATA | FILE_EXECUTE | DELETE;

constexpr DWORD kPatienceMs = 1000;

using Words = std::vector<uintptr_t>;
using HandlesByPid = std::map<Pid, std::vector<NtHandle>>;

// False if the call is missing or refused.
template <typename Call>
bool AskWithRoom(size_t words, Words& reply, Call call) {
  constexpr size_t kMaxBytes = size_t{1} << 30;
  for (; words * sizeof(uintptr_t) <= kMaxBytes; words *= 4) {
    reply.assign(words, 0);
    const NtStatus status = call(reply.data(), static_cast<ULONG>(words * sizeof(uintptr_t)));
    if (status != NtStatus::kInfoLengthMismatch && status != NtStatus::kBufferTooSmall &&
        status != NtStatus::kBufferOverflow) {
      return status == NtStatus::kSuccess;
    }
  }
  return false;
}

// The processes that Windows says are using the file, in ascending order. They include the caller,
// which has `file` open.
std::optional<std::vector<Pid>> ListUsers(HANDLE file) {
  Words reply;
  const auto call = [file](void* buffer, ULONG size) { return QueryFileUsers(file, buffer, size); };
  if (!AskWithRoom(1024, reply, call)) return std::nullopt;
  const size_t count = static_cast<uint32_t>(reply[0]);
  if (count >= reply.size()) return std::nullopt;
  std::vector<Pid> pids;
  for (size_t i = 1; i <= count; i++) pids.push_back(static_cast<Pid>(reply[i]));
  std::sort(pids.begin(), pids.end());
  return pids;
}

// The number for the object type "file" varies between versions of Windows, so it is learnt from
// the entry for `own_file`.
bool ListFileHandles(HANDLE own_file, HandlesByPid& handles) {
  constexpr size_t kHeadWords = 2;
  Words reply;
  if (!AskWithRoom(1 << 20, reply, QueryHandleList) ||
      reply[0] > (reply.size() - kHeadWords) * sizeof(uintptr_t) / sizeof(NtHandle)) {
    return false;
  }
  std::vector<NtHandle> all(reply[0]);
  std::memcpy(all.data(), &reply[kHeadWords], all.size() * sizeof(NtHandle));
  const auto own = std::find_if(all.begin(), all.end(), [own_file](const NtHandle& it) {
    return it.pid == GetCurrentProcessId() && it.value == reinterpret_cast<uintptr_t>(own_file);
  });
  if (own == all.end()) return false;
  for (const NtHandle& it : all) {
    if (it.type != own->type || !(it.access & kUsingAccess)) continue;
    handles[static_cast<Pid>(it.pid)].push_back(it);
  }
  return true;
}

// The search of one process. A question about a file waits behind whatever its holder is doing with
// it, such as waiting for a lock, and cannot be cancelled. So the search runs on a thread that we
// can abandon, and that thread shares the ownership of all that it uses.
struct Inspection {
  std::shared_ptr<FileTarget> target;
  Holder process;
  bool only_as_cwd = false;
  std::vector<NtHandle> handles;

  std::atomic<uint32_t> steps{0};
  bool is_user = false;
  Doubt doubt;

  void Run() {
    if (target->is_folder()) doubt.Note(SearchCwd());
    if (!is_user && !only_as_cwd) doubt.Note(SearchMappings());
    if (!is_user && !handles.empty()) doubt.Note(SearchHandles());
  }

  Error SearchCwd() {
    const std::string folder = ProcessParameters(process.pid, process.start).Directory();
    if (folder.empty()) return {EPERM, "ReadProcessMemory"};
    is_user = target->IncludesCwd(Widen(folder));
    return {};
  }

  // The executable and the libraries are among the mappings.
  Error SearchMappings() {
    ProcessHandle owner;
    if (Error error = owner.OpenExactly(process.pid, process.start, PROCESS_QUERY_INFORMATION)) {
      return error;
    }
    std::vector<wchar_t> name(32768);
    MEMORY_BASIC_INFORMATION region;
    for (uintptr_t at = 0; !is_user; at += region.RegionSize, steps++) {
      void* const address = reinterpret_cast<void*>(at);
      if (!VirtualQueryEx(owner.get(), address, &region, sizeof region)) {
        const bool is_at_end = GetLastError() == ERROR_INVALID_PARAMETER;
        return is_at_end ? Error{} : LastError("VirtualQueryEx");
      }
      if (!(region.Type & (MEM_IMAGE | MEM_MAPPED)) || region.AllocationBase != address) continue;
      const DWORD capacity = static_cast<DWORD>(name.size());
      if (K32GetMappedFileNameW(owner.get(), address, name.data(), capacity)) {
        is_user = target->IncludesMapped(name.data());
      } else if (GetLastError() == ERROR_MORE_DATA || region.Type == MEM_IMAGE) {
        // Any other failure means shared memory, which has no file.
        doubt.Note(LastError("GetMappedFileNameW"));
      }
    }
    return {};
  }

  Error SearchHandles() {
    ProcessHandle owner;
    if (Error error = owner.OpenExactly(process.pid, process.start, PROCESS_DUP_HANDLE)) {
      return error;
    }
    for (size_t i = 0; i < handles.size() && !is_user; i++, steps++) {
      HANDLE copy = nullptr;
      if (!DuplicateHandle(owner.get(), reinterpret_cast<HANDLE>(handles[i].value),
                           GetCurrentProcess(), &copy, handles[i].access & FILE_READ_ATTRIBUTES,
                           FALSE, 0)) {
        if (GetLastError() != ERROR_INVALID_HANDLE) doubt.Note(LastError("DuplicateHandle"));
        continue;
      }
      const Handle file(copy);
      // Ask only about files on a disk. A pipe or a console nearly always has a read pending,
      // behind which our question would wait. GetFileType() does not wait.
      if (GetFileType(copy) == FILE_TYPE_DISK) doubt.Note(target->IncludesOpen(copy, is_user));
    }
    return {};
  }
};

DWORD WINAPI RunInspection(void* argument) {
  const std::unique_ptr<std::shared_ptr<Inspection>> share(
      static_cast<std::shared_ptr<Inspection>*>(argument));
  try {
    (*share)->Run();
  } catch (const std::bad_alloc&) {
    (*share)->doubt.error = {ENOMEM, "malloc"};
  }
  return 0;
}

// ETIMEDOUT if one step takes too long.
Error Inspect(const std::shared_ptr<Inspection>& inspection, bool& is_user) {
  auto share = std::make_unique<std::shared_ptr<Inspection>>(inspection);
  const Handle thread(CreateThread(nullptr, 0, RunInspection, share.get(), 0, nullptr));
  if (!thread) return LastError("CreateThread");
  (void)share.release();
  for (uint32_t steps = 0; WaitForSingleObject(thread.get(), kPatienceMs) != WAIT_OBJECT_0;) {
    if (const uint32_t now = inspection->steps; std::exchange(steps, now) != now) continue;
    // We abandon the thread, so pin the addon in memory. Node unloads an addon when its Worker
    // ends, and the thread may return into our code after that.
    HMODULE module;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       reinterpret_cast<const wchar_t*>(&kPatienceMs), &module);
    return {ETIMEDOUT, "GetFinalPathNameByHandleW"};
  }
  is_user = inspection->is_user;
  return is_user ? Error{} : inspection->doubt.error;
}

Error ListEveryone(std::vector<Pid>& pids, bool& hidden) {
  Table table;
  if (Error error = ReadTable({}, table)) return error;
  for (const Row& row : table.rows) pids.push_back(row.pid);
  for (const Unreadable& entry : table.unreadable) pids.push_back(entry.pid);
  std::sort(pids.begin(), pids.end());
  hidden |= table.hidden;
  return {};
}

}  // namespace

Error ReadFileUsers(const FileQuery& query, FileUsers& found) {
  const auto target = std::make_shared<FileTarget>();
  Handle file;
  if (Error error = target->Open(query, file)) return error;

  const auto search = [&](const std::vector<Pid>& pids, bool& missed_any) -> Error {
    // The rows are read before the files are. The caller reads each user again, and if it still
    // has this start time, then the files were its own.
    Table table;
    if (Error error = ReadTable({Scope::kPids, pids}, table)) return error;
    missed_any |= table.rows.size() < pids.size();
    const auto listed_users = target->is_folder() ? std::nullopt : ListUsers(file.get());
    const auto is_suspect = [&](Pid pid) {
      return !listed_users || std::binary_search(listed_users->begin(), listed_users->end(), pid);
    };
    HandlesByPid handles;
    const bool lacks_handles = !query.only_as_cwd && !ListFileHandles(file.get(), handles);
    found.hidden |= !listed_users && (lacks_handles || !target->is_folder());

    for (const Unreadable& entry : table.unreadable) {
      if (is_suspect(entry.pid)) found.withheld.push_back(entry.pid);
    }
    for (const Row& row : table.rows) {
      missed_any |= row.state == State::kZombie;
      if (row.state == State::kZombie || !is_suspect(row.pid)) continue;
      const auto inspection = std::make_shared<Inspection>();
      inspection->target = target;
      inspection->process = {row.pid, row.start};
      inspection->only_as_cwd = query.only_as_cwd;
      inspection->handles = std::move(handles[row.pid]);
      bool is_user = false;
      const Error error = Inspect(inspection, is_user);
      if (IsShortage(error)) return error;
      missed_any |= static_cast<bool>(error);
      // Windows's list of users also has processes that only read the file's attributes, which is
      // why each is inspected. If the inspection cannot tell, the list is believed.
      const bool is_ours = static_cast<DWORD>(row.pid) == GetCurrentProcessId();
      if (is_user || (listed_users && !is_ours && (error || lacks_handles))) {
        found.users.push_back({row.pid, row.start});
      } else if (error || lacks_handles) {
        found.withheld.push_back(row.pid);
      }
    }
    return {};
  };
  const auto list = [&](std::vector<Pid>& pids) { return ListEveryone(pids, found.hidden); };
  return SearchWithNewborns(query, found, list, search);
}

}  // namespace proctable
