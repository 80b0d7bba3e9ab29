#ifndef PROCTABLE_GLUE_PACK_H_
#define PROCTABLE_GLUE_PACK_H_

#include <napi.h>

#include <cstddef>
#include <vector>

#include "backend.h"

namespace proctable {

// The opt-in columns to pack, in order.
using Layout = std::vector<Column>;

// A table as columns in one buffer, since a Node-API call per field would cost more than reading
// the row did. src/system/packed.ts describes the layout and reads it.
size_t PackedSize(const Table& table, const Layout& layout);
void Pack(const Table& table, const Layout& layout, void* buffer);

// Packs into memory that JavaScript allocates, because Electron forbids external buffers.
Napi::Value ToBuffer(Napi::Env env, const Table& table, const Layout& layout);

}  // namespace proctable

#endif  // PROCTABLE_GLUE_PACK_H_
