// The two ways to list every process. Both give rows in any order, without what columns.h adds.
#ifndef PROCTABLE_WIN32_LIST_H_
#define PROCTABLE_WIN32_LIST_H_

#include <cstdint>

#include "backend.h"

namespace proctable {

// One call to NtQuerySystemInformation, which needs no access to any process. After an error
// `table` is as it was.
Error ListWithNtdll(Table& table);

// Toolhelp32 has no creation times, so each process is opened, and one that refuses is unreadable.
// It has no thread states, footprints or virtual sizes either.
Error ListWithToolhelp(uint32_t columns, Table& table);

}  // namespace proctable

#endif  // PROCTABLE_WIN32_LIST_H_
