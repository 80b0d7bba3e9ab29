// The addon's functions, by topic. src/system/addon.ts declares them.
#ifndef PROCTABLE_GLUE_EXPORTS_H_
#define PROCTABLE_GLUE_EXPORTS_H_

#include <napi.h>

namespace proctable {

void ExportTables(Napi::Object exports);
void ExportHandles(Napi::Object exports);
void ExportSockets(Napi::Object exports);  // POSIX only
void ExportJobs(Napi::Object exports);     // Windows only

}  // namespace proctable

#endif  // PROCTABLE_GLUE_EXPORTS_H_
