// What every test on the fake kernel includes.
#pragma once
#include <signal.h>

#include "../harness.h"
#include "backend.h"
#include "fake_xnu.h"

using namespace proctable;
using namespace xnu;
using Ints = std::vector<int>;

inline std::unique_ptr<Process> Open(const Proc& proc) {
  std::unique_ptr<Process> process;
  CHECK(!OpenProcess(proc.pid, proc.start, process));
  return process;
}

inline Table Read(Scope scope = Scope::kAll, Ints pids = {}, uint32_t columns = 0) {
  Table table;
  CHECK(!ReadTable({scope, pids, columns}, table));
  return table;
}
