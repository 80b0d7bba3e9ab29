#include "backend.h"

namespace proctable {

// The whole table is one call already, and handles would only keep dead PIDs reserved.
std::unique_ptr<Sampler> OpenSampler(const Query& /*query*/, int64_t /*max_handles*/) {
  return nullptr;
}

}  // namespace proctable
