#ifndef PROCTABLE_KEEPER_CLOCK_H_
#define PROCTABLE_KEEPER_CLOCK_H_

#include <ctime>
#include <limits>

namespace proctable {

constexpr double kNever = std::numeric_limits<double>::infinity();

// Monotonic milliseconds.
inline double Now() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) * 1e3 + static_cast<double>(now.tv_nsec) / 1e6;
}

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_CLOCK_H_
