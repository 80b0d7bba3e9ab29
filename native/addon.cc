#include <napi.h>

#include "glue/exports.h"

// binding.gyp passes the version bare, since each of gyp's generators treats quotes differently.
#define QUOTE(tokens) #tokens
#define TEXT_OF(macro) QUOTE(macro)

namespace {

Napi::Object Init(Napi::Env env, Napi::Object exports) {
  // The loader refuses an addon of another version. Defined, not assigned: an assignment would meet
  // whatever Object.prototype has under this name.
  exports.DefineProperty(Napi::PropertyDescriptor::Value(
      "version", Napi::String::New(env, TEXT_OF(PROCTABLE_VERSION))));
  proctable::ExportTables(exports);
  proctable::ExportKin(exports);
  proctable::ExportHandles(exports);
  proctable::ExportInterrupts(exports);
  proctable::ExportInheritance(exports);
  proctable::ExportListeners(exports);
  proctable::ExportFiles(exports);
  proctable::ExportExitRecords(exports);
  proctable::ExportAdoption(exports);
  proctable::ExportSockets(exports);
  proctable::ExportJobs(exports);
  proctable::ExportConsoles(exports);
  return exports;
}

}  // namespace

NODE_API_MODULE(proctable, Init)
