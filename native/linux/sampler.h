#ifndef PROCTABLE_LINUX_SAMPLER_H_
#define PROCTABLE_LINUX_SAMPLER_H_

#include "backend.h"
#include "linux/pass.h"
#include "linux/procfs.h"

namespace proctable {

// The base of the two samplers. It bounds the number of handles that they hold, and closes them all
// when a read fails or /proc begins to hide processes.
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

  // Keeps the process's `stat` open, since opening it is half the cost of a row. Once the process
  // is gone the file fails, and never shows a later process with that PID. False if no more files
  // can be held, so that the caller should stop asking.
  bool HoldStat(const Procfs& proc, Pid pid);

  const Query query_;
  Table table_;
  HeldFiles stats_;

 private:
  Error Update();
  void Reset();

  const size_t max_handles_;
};

// The sampler for a query with a `max_age_ms`, or for one of all processes with no opt-in columns.
std::unique_ptr<Sampler> OpenEventSampler(const Query& query, size_t max_handles);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_SAMPLER_H_
