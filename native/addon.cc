#include <napi.h>

#include "glue/exports.h"

namespace {

Napi::Object Init(Napi::Env /*env*/, Napi::Object exports) {
  proctable::ExportTables(exports);
  proctable::ExportKin(exports);
  proctable::ExportHandles(exports);
  proctable::ExportInterrupts(exports);
  proctable::ExportListeners(exports);
  proctable::ExportExitRecords(exports);
  proctable::ExportAdoption(exports);
  proctable::ExportSockets(exports);
  proctable::ExportJobs(exports);
  return exports;
}

}  // namespace

NODE_API_MODULE(proctable, Init)
