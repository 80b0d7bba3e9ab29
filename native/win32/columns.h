#ifndef PROCTABLE_WIN32_COLUMNS_H_
#define PROCTABLE_WIN32_COLUMNS_H_

#include <vector>

#include "backend.h"

namespace proctable {

// Adds the columns that the list of processes lacks, as far as we may open each process.
//
// Some columns do not exist on Windows: there is no numeric user or group, no terminal name or
// foreground group, and no CPU time of children. `program` is left empty because Row::name already
// has the program's full name.
void CompleteRows(const Query& query, std::vector<Row>& rows);

}  // namespace proctable

#endif  // PROCTABLE_WIN32_COLUMNS_H_
