#ifndef PROCTABLE_WIN32_COLUMNS_H_
#define PROCTABLE_WIN32_COLUMNS_H_

#include <vector>

#include "backend.h"

namespace proctable {

// Adds the columns that the list of processes lacks, as far as each row's own process gives them
// up.
//
// Some have nothing to read. A user is not a number, a console has neither a name nor groups, a
// parent does not absorb its children's CPU time, and Row::name is already the program's in full.
void CompleteRows(const Query& query, std::vector<Row>& rows);

}  // namespace proctable

#endif  // PROCTABLE_WIN32_COLUMNS_H_
