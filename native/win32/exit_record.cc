// Windows keeps a process's exit code for as long as anyone has a handle to it.
#include <memory>
#include <utility>

#include "backend.h"
#include "win32/process_handle.h"

namespace proctable {
namespace {

class HandleExitRecord final : public ExitRecord {
 public:
  explicit HandleExitRecord(ProcessHandle handle) : handle_(std::move(handle)) {}

  Error Read(ExitStatus& status) override {
    // Asked first, because STILL_ACTIVE is a code that a process may choose.
    bool exited = false;
    if (Error error = handle_.HasExited(exited)) return error;
    DWORD code = 0;
    if (!GetExitCodeProcess(handle_.get(), &code)) return LastError("GetExitCodeProcess");
    status = {exited ? ExitStatus::kExited : ExitStatus::kPending, static_cast<uint32_t>(code)};
    return {};
  }

 private:
  const ProcessHandle handle_;
};

}  // namespace

Error OpenExitRecord(Pid pid, uint64_t start, std::unique_ptr<ExitRecord>& record) {
  ProcessHandle handle;
  if (Error error = handle.OpenExactly(pid, start)) return error;
  record = std::make_unique<HandleExitRecord>(std::move(handle));
  return {};
}

}  // namespace proctable
