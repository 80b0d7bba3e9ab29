#ifndef PROCTABLE_LINUX_SAMPLER_H_
#define PROCTABLE_LINUX_SAMPLER_H_

#include "backend.h"
#include "linux/pass.h"
#include "linux/procfs.h"

namespace proctable {

// What the two kinds of sampler share: a bounded set of handles, given up whenever they might
// mislead or starve a read.
class HoldingSampler : public Sampler {
 public:
  HoldingSampler(const Query& query, size_t max_handles)
      : query_(query), max_handles_(max_handles) {}

  Error Read(const Table*& table) final;

 protected:
  // Fills `table_`, which is empty. After a Forget() it must give the whole table.
  virtual Error Sample(const Procfs& proc) = 0;
  virtual size_t CountHandles() const { return stats_.size(); }
  virtual void Forget() {}

  bool HasRoom() const { return CountHandles() < max_handles_; }

  // Half the cost of a row is opening its `stat`. A file that outlives its process fails, and never
  // shows the PID's next holder. False when it is no use trying the next process.
  bool HoldStat(const Procfs& proc, Pid pid);

  const Query query_;
  Table table_;
  HeldFiles stats_;

 private:
  Error Update();
  void Reset();

  const size_t max_handles_;
};

// For the base row of every process, and for a query with a `max_age_ms`.
std::unique_ptr<Sampler> OpenEventSampler(const Query& query, size_t max_handles);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_SAMPLER_H_
