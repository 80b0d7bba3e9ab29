#include "darwin/descriptors.h"

namespace proctable {

// Asked for a size, the kernel gives its table's capacity and not a count. And it fills a short
// buffer without complaint, so only one with room left holds everything.
Error ListDescriptors(Pid pid, std::vector<proc_fdinfo>& descriptors) {
  constexpr size_t kUsualCount = 256;
  for (size_t capacity = kUsualCount;; capacity *= 4) {
    descriptors.resize(capacity);
    errno = 0;  // a failure and an empty list both return 0
    const int bytes = proc_pidinfo(pid, PROC_PIDLISTFDS, 0, descriptors.data(),
                                   static_cast<int>(capacity * sizeof(proc_fdinfo)));
    if (bytes <= 0 && errno != 0) return {errno, "proc_pidinfo"};
    descriptors.resize(bytes / sizeof(proc_fdinfo));
    if (descriptors.size() < capacity) return {};
  }
}

}  // namespace proctable
