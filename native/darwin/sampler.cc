#include "backend.h"

namespace proctable {

// One call already reads the whole table, and there are no handles to hold.
std::unique_ptr<Sampler> OpenSampler(const Query& /*query*/, int64_t /*max_handles*/) {
  return nullptr;
}

}  // namespace proctable
