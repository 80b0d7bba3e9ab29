#ifndef PROCTABLE_GLUE_PACK_H_
#define PROCTABLE_GLUE_PACK_H_

#include <cstddef>
#include <cstdint>

#include "backend.h"

namespace proctable {

// A table as columns in one buffer, since a Node-API call per field would cost more than reading
// the row did. src/system/packed.ts describes the layout and reads it.
size_t PackedSize(const Table& table, uint32_t columns);
void Pack(const Table& table, uint32_t columns, void* buffer);

}  // namespace proctable

#endif  // PROCTABLE_GLUE_PACK_H_
