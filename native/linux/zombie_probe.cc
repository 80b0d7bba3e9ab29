#include "linux/zombie_probe.h"

#include "linux/row.h"

namespace proctable {

bool ZombieProbe::IsZombie() {
  const double cpu_ms = ReadCpuClockMs(pid_);
  if (cpu_ms != kUnknown && cpu_ms == cpu_ms_) return false;
  Procfs proc;
  Row row;
  if (proc.Open() || ReadRow(proc, pid_, {}, row) || row.start != start_) return false;
  if (row.state == State::kZombie) return true;
  cpu_ms_ = cpu_ms;
  return false;
}

}  // namespace proctable
