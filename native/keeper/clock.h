#ifndef PROCTABLE_KEEPER_CLOCK_H_
#define PROCTABLE_KEEPER_CLOCK_H_

#include <algorithm>
#include <ctime>
#include <limits>

namespace proctable {

constexpr double kNever = std::numeric_limits<double>::infinity();
// No system goes through all its PIDs this fast.
constexpr double kShortestLapMs = 1000;

// Monotonic milliseconds.
inline double Now() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) * 1e3 + static_cast<double>(now.tv_nsec) / 1e6;
}

// Most trees fork in their first moments, and most die at the first signal. So polls are close
// together after `busy_at`, and then spread out.
inline double NextPoll(double busy_at) {
  const double now = Now();
  return now + std::clamp((now - busy_at) / 8, 2.0, 250.0);
}

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_CLOCK_H_
