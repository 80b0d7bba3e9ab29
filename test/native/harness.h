// The harness of every C++ test. It is one header with no dependencies, because it has to be cross
// built. Each program's main() says how to keep its tests apart, and calls RunTests().
#ifndef PROCTABLE_TEST_HARNESS_H_
#define PROCTABLE_TEST_HARNESS_H_

#include <cstdio>
#include <exception>
#include <vector>

#define TEST(name)                                                                   \
  static void name();                                                                \
  static const bool name##Added = (harness::Tests().push_back({#name, name}), true); \
  static void name()

#define CHECK(...) harness::Check(static_cast<bool>(__VA_ARGS__), __FILE__, __LINE__, #__VA_ARGS__)

namespace harness {

struct Test {
  const char* name;
  void (*body)();
};

struct Failure {};

inline std::vector<Test>& Tests() {
  static std::vector<Test> tests;
  return tests;
}

// Prints before it throws: in another thread, or in a noexcept call, the throw ends the program.
inline void Check(bool holds, const char* file, int line, const char* text) {
  if (holds) return;
  std::printf("# %s:%d: not true: %s\n", file, line, text);
  std::fflush(stdout);
  throw Failure{};
}

// Runs one test in this process.
inline bool Passes(const Test& test) {
  try {
    test.body();
    return true;
  } catch (const Failure&) {
  } catch (const std::exception& error) {
    std::printf("# threw: %s\n", error.what());
  }
  return false;
}

// Runs every test through `passes`, prints TAP, and returns the program's exit code.
inline int RunTests(bool (*passes)(const Test&)) {
  size_t passed = 0;
  for (const Test& test : Tests()) {
    const bool ok = passes(test);
    passed += ok;
    std::printf("%s - %s\n", ok ? "ok" : "not ok", test.name);
    std::fflush(stdout);
  }
  const size_t count = Tests().size();
  std::printf("1..%zu\n# pass %zu\n# fail %zu\n", count, passed, count - passed);
  return passed > 0 && passed == count ? 0 : 1;
}

}  // namespace harness

#endif  // PROCTABLE_TEST_HARNESS_H_
