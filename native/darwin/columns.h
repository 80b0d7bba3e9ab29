#ifndef PROCTABLE_DARWIN_COLUMNS_H_
#define PROCTABLE_DARWIN_COLUMNS_H_

#include <vector>

#include "backend.h"

namespace proctable {

// Adds what takes a call of its own: the session, and the opt-in columns that kinfo.h leaves out.
// Those calls take a PID, so their values are kept only if a later read shows that the PID still
// belongs to the row's process.
Error CompleteRows(const Query& query, std::vector<Row>& rows);

}  // namespace proctable

#endif  // PROCTABLE_DARWIN_COLUMNS_H_
