// The addon's functions, by topic. src/system/addon.ts declares them.
#ifndef PROCTABLE_GLUE_EXPORTS_H_
#define PROCTABLE_GLUE_EXPORTS_H_

#include <napi.h>

#include <algorithm>
#include <vector>

namespace proctable {

void ExportTables(Napi::Object exports);
void ExportKin(Napi::Object exports);
void ExportHandles(Napi::Object exports);
void ExportInterrupts(Napi::Object exports);   // POSIX only
void ExportInheritance(Napi::Object exports);  // POSIX only
void ExportListeners(Napi::Object exports);
void ExportFiles(Napi::Object exports);
void ExportExitRecords(Napi::Object exports);
void ExportAdoption(Napi::Object exports);  // Linux only
void ExportSockets(Napi::Object exports);   // POSIX only
void ExportJobs(Napi::Object exports);      // Windows only
void ExportConsoles(Napi::Object exports);  // Windows only

inline int32_t IntAt(const Napi::CallbackInfo& args, size_t index) {
  return args[index].As<Napi::Number>().Int32Value();
}

inline std::vector<int32_t> ToInts(Napi::Value value) {
  const auto array = value.As<Napi::Int32Array>();
  return {array.Data(), array.Data() + array.ElementLength()};
}

inline Napi::Int32Array ToInt32Array(Napi::Env env, const std::vector<int32_t>& numbers) {
  auto array = Napi::Int32Array::New(env, numbers.size());
  std::copy(numbers.begin(), numbers.end(), array.Data());
  return array;
}

}  // namespace proctable

#endif  // PROCTABLE_GLUE_EXPORTS_H_
