#ifndef PROCTABLE_TEST_FUZZ_REQUIRE_H_
#define PROCTABLE_TEST_FUZZ_REQUIRE_H_

#include <cstdlib>
#include <string_view>

inline void Require(bool holds) {
  if (!holds) std::abort();
}

inline bool IsWithin(std::string_view part, std::string_view whole) {
  return part.data() >= whole.data() && part.data() + part.size() <= whole.data() + whole.size();
}

#endif  // PROCTABLE_TEST_FUZZ_REQUIRE_H_
