#include "backend.h"

namespace proctable {

// The system cannot select a tree, and one call reads the whole table.
Error ReadKin(const Query& /*query*/, OrphanSearch /*search*/, const TraceSearch& /*traces*/,
              Table& /*table*/, std::vector<Pid>& /*partly_searched*/) {
  return {ENOTSUP, "read"};
}

}  // namespace proctable
