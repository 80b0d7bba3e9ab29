#ifndef PROCTABLE_POSIX_FD_H_
#define PROCTABLE_POSIX_FD_H_

#include <unistd.h>

#include <cerrno>
#include <utility>

namespace proctable {

// Owns a descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() { Close(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

  int Release() { return std::exchange(fd_, -1); }

  // Leaves errno alone, as it often runs between a failed call and the report of it.
  void Close() {
    if (fd_ < 0) return;
    const int saved = errno;
    close(std::exchange(fd_, -1));
    errno = saved;
  }

 private:
  int fd_ = -1;
};

template <typename Call>
auto RetryOnEintr(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

}  // namespace proctable

#endif  // PROCTABLE_POSIX_FD_H_
