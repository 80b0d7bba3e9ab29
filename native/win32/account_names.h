#ifndef PROCTABLE_WIN32_ACCOUNT_NAMES_H_
#define PROCTABLE_WIN32_ACCOUNT_NAMES_H_

#include <map>
#include <string>

#include "win32/process_handle.h"

namespace proctable {

// Looks up each account's name once, since an answer may come from a domain controller. Keep one
// for the length of a pass.
class AccountNames {
 public:
  // The name of the account that the process runs as, without its domain, as os.userInfo() gives
  // it. The SID as text for an account without a name. Empty if it is withheld.
  std::string Of(const ProcessHandle& process);

 private:
  std::map<std::string, std::string> by_sid_;
};

}  // namespace proctable

#endif  // PROCTABLE_WIN32_ACCOUNT_NAMES_H_
