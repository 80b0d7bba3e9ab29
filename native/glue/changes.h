#ifndef PROCTABLE_GLUE_CHANGES_H_
#define PROCTABLE_GLUE_CHANGES_H_

#include <map>

#include "backend.h"

namespace proctable {

// Remembers the rows that JavaScript has, so that it need decode only those that have changed.
class Changes {
 public:
  explicit Changes(uint32_t columns) : columns_(columns) {}

  // Returns what has changed since the last call, as a partial table. `table` may be whole or
  // partial.
  Table Take(const Table& table);

 private:
  bool HaveSameValues(const Row& a, const Row& b) const;

  const uint32_t columns_;
  std::map<Pid, Row> rows_;
};

}  // namespace proctable

#endif  // PROCTABLE_GLUE_CHANGES_H_
