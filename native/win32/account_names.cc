#include "win32/account_names.h"

#include <cwchar>

#include "win32/parse.h"

// This one needs windows.h first.
#include <sddl.h>

namespace proctable {
namespace {

std::string SidAsText(PSID sid) {
  wchar_t* text = nullptr;
  if (!ConvertSidToStringSidW(sid, &text)) return {};
  const std::unique_ptr<void, decltype(&LocalFree)> owner(text, LocalFree);
  return Utf16ToUtf8(text, std::wcslen(text) * sizeof *text);
}

std::string NameOfAccount(PSID sid) {
  constexpr DWORD kCapacity = 257;  // the longest name of a user or a domain, and its NUL
  wchar_t name[kCapacity], domain[kCapacity];
  DWORD name_length = kCapacity, domain_length = kCapacity;
  SID_NAME_USE kind;
  if (LookupAccountSidW(nullptr, sid, name, &name_length, domain, &domain_length, &kind)) {
    return Utf16ToUtf8(name, sizeof name);
  }
  return GetLastError() == ERROR_NONE_MAPPED ? SidAsText(sid) : std::string();
}

}  // namespace

std::string AccountNames::Of(const ProcessHandle& process) {
  HANDLE opened;
  if (!OpenProcessToken(process.get(), TOKEN_QUERY, &opened)) return {};
  const Handle token(opened);

  struct {
    TOKEN_USER head;
    char sid[SECURITY_MAX_SID_SIZE];
  } reply;
  DWORD size;
  if (!GetTokenInformation(token.get(), TokenUser, &reply, sizeof reply, &size)) return {};
  const PSID sid = reply.head.User.Sid;
  const auto [entry, is_new] =
      by_sid_.try_emplace(std::string(static_cast<const char*>(sid), GetLengthSid(sid)));
  if (is_new) entry->second = NameOfAccount(sid);
  return entry->second;
}

}  // namespace proctable
