#include "child.h"

#include <string>

#include "../harness.h"
#include "hooks.h"

namespace {

constexpr DWORD kLifeMs = 60000;

proctable::Handle ReadyEvent() {
  return proctable::Handle(CreateEventW(nullptr, FALSE, FALSE, L"proctable-test-child-ready"));
}

void Restrict(HANDLE process, DWORD rights) {
  SID everyone = {SID_REVISION, 1, {SECURITY_WORLD_SID_AUTHORITY}, {SECURITY_WORLD_RID}};
  alignas(DWORD) char storage[128];
  ACL* acl = reinterpret_cast<ACL*>(storage);
  SECURITY_DESCRIPTOR descriptor;
  CHECK(InitializeAcl(acl, sizeof storage, ACL_REVISION));
  CHECK(AddAccessAllowedAce(acl, ACL_REVISION, rights, &everyone));
  CHECK(InitializeSecurityDescriptor(&descriptor, SECURITY_DESCRIPTOR_REVISION));
  CHECK(SetSecurityDescriptorDacl(&descriptor, TRUE, acl, FALSE));
  CHECK(SetKernelObjectSecurity(process, DACL_SECURITY_INFORMATION, &descriptor));
}

}  // namespace

Child::Child(DWORD rights) {
  const proctable::Handle ready = ReadyEvent();
  wchar_t path[MAX_PATH];
  wchar_t line[] = L"child idle";
  STARTUPINFOW startup{};
  startup.cb = sizeof startup;
  PROCESS_INFORMATION created;
  CHECK(GetModuleFileNameW(nullptr, path, MAX_PATH));
  CHECK(CreateProcessW(path, line, nullptr, nullptr, FALSE, DETACHED_PROCESS, nullptr, L"C:\\",
                       &startup, &created));
  CloseHandle(created.hThread);
  handle_.reset(created.hProcess);
  pid = static_cast<proctable::Pid>(created.dwProcessId);

  FILETIME times[4];
  CHECK(GetProcessTimes(handle(), &times[0], &times[1], &times[2], &times[3]));
  start = uint64_t{times[0].dwHighDateTime} << 32 | times[0].dwLowDateTime;
  CHECK(WaitForSingleObject(ready.get(), kLifeMs) == WAIT_OBJECT_0);
  if (rights != PROCESS_ALL_ACCESS) Restrict(handle(), rights);
}

int Child::Main() {
  SetEvent(ReadyEvent().get());
  Sleep(kLifeMs);
  return 0;
}

void Child::End(UINT exit_code) {
  ReallyTerminate(handle(), exit_code);
  ExitsWithin(kLifeMs);
}

std::unique_ptr<proctable::Process> Child::Open() const {
  std::unique_ptr<proctable::Process> process;
  CHECK(!proctable::OpenProcess(pid, start, process));
  return process;
}
