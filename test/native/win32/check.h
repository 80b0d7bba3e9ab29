// Just enough of a test framework for a program that has to be cross built.
#ifndef PROCTABLE_TEST_WIN32_CHECK_H_
#define PROCTABLE_TEST_WIN32_CHECK_H_

#include <stdexcept>
#include <string>
#include <vector>

struct Test {
  const char* name;
  void (*run)();
};

inline std::vector<Test>& Tests() {
  static std::vector<Test> tests;
  return tests;
}

inline void Check(bool holds, const char* file, int line, const char* text) {
  if (!holds) throw std::runtime_error(file + (":" + std::to_string(line)) + ": " + text);
}

#define CHECK(...) Check(static_cast<bool>(__VA_ARGS__), __FILE__, __LINE__, #__VA_ARGS__)

#define TEST(name)                                                          \
  static void name();                                                       \
  static const bool name##Added = (Tests().push_back({#name, name}), true); \
  static void name()

#endif  // PROCTABLE_TEST_WIN32_CHECK_H_
