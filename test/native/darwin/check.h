#pragma once
#include <signal.h>

#include <cstdio>
#include <cstdlib>

#include "backend.h"
#include "fake_xnu.h"

bool Register(const char* name, void (*test)());

#define TEST(name)                                            \
  static void name();                                         \
  static const bool name##Registered = Register(#name, name); \
  static void name()

#define CHECK(...)                                                                   \
  do {                                                                               \
    if (__VA_ARGS__) break;                                                          \
    std::fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #__VA_ARGS__); \
    std::abort();                                                                    \
  } while (false)

using namespace proctable;
using namespace xnu;
using Ints = std::vector<int>;

inline std::unique_ptr<Process> Open(const Proc& proc) {
  std::unique_ptr<Process> process;
  CHECK(!OpenProcess(proc.pid, proc.start, process));
  return process;
}
