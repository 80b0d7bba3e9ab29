#ifndef PROCTABLE_POSIX_USER_NAMES_H_
#define PROCTABLE_POSIX_USER_NAMES_H_

#include <pwd.h>

#include <cerrno>
#include <map>
#include <string>
#include <vector>

namespace proctable {

// Looks up each user's name once, since an answer may come from a directory server. Keep one for
// the length of a pass, and use it on a thread with an ordinary stack, because the C library may
// load plug-ins.
class UserNames {
 public:
  // As ps prints it: the number for a user without a name. Empty if the lookup failed.
  const std::string& Of(uid_t uid) {
    const auto [entry, is_new] = names_.try_emplace(uid);
    if (is_new) entry->second = LookUp(uid);
    return entry->second;
  }

 private:
  static std::string LookUp(uid_t uid) {
    constexpr size_t kLargestEntry = 1 << 20;
    for (std::vector<char> buffer(1024); buffer.size() <= kLargestEntry;) {
      passwd entry;
      passwd* found = nullptr;
      const int code = getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found);
      if (found) return found->pw_name;
      // ENOENT and ESRCH mean that there is no user database, as in a bare container.
      if (code == 0 || code == ENOENT || code == ESRCH) return std::to_string(uid);
      if (code != ERANGE) break;
      buffer.resize(buffer.size() * 2);
    }
    return {};
  }

  std::map<uid_t, std::string> names_;
};

}  // namespace proctable

#endif  // PROCTABLE_POSIX_USER_NAMES_H_
