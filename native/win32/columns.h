#ifndef PROCTABLE_WIN32_COLUMNS_H_
#define PROCTABLE_WIN32_COLUMNS_H_

#include <cstdint>

#include "backend.h"

namespace proctable {

// Fills in those of argv, exe and cwd that are asked for and that the row's own process gives up.
// There is no uid or tpgid to read: a Windows user is not a number, and a console has no groups.
void ReadTextColumns(uint32_t columns, Row& row);

}  // namespace proctable

#endif  // PROCTABLE_WIN32_COLUMNS_H_
