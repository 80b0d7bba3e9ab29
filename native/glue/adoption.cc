#include <vector>

#include "backend.h"
#include "glue/errors.h"
#include "glue/exports.h"

namespace proctable {
namespace {

template <bool (Adoption::*kAsk)() const>
Napi::Value AskAdoption(const Napi::CallbackInfo& args) {
  return Napi::Boolean::New(args.Env(), (GetAdoption()->*kAsk)());
}

Napi::Value SetSubreaper(const Napi::CallbackInfo& args) {
  Check(args.Env(), GetAdoption()->SetSubreaper(args[0].As<Napi::Boolean>().Value()));
  return args.Env().Undefined();
}

Napi::Value ListZombies(const Napi::CallbackInfo& args) {
  std::vector<Pid> pids;
  Check(args.Env(), GetAdoption()->ListZombies(pids));
  return ToInt32Array(args.Env(), pids);
}

Napi::Value ListChildrenEver(const Napi::CallbackInfo& args) {
  std::vector<Pid> pids;
  if (!GetAdoption()->ListChildrenEver(pids)) return args.Env().Null();
  return ToInt32Array(args.Env(), pids);
}

Napi::Value Reap(const Napi::CallbackInfo& args) {
  Check(args.Env(), GetAdoption()->Reap(IntAt(args, 0)));
  return args.Env().Undefined();
}

// Each thread's id, and then its CPU time.
Napi::Value ListBusyThreads(const Napi::CallbackInfo& args) {
  std::vector<BusyThread> threads;
  Check(args.Env(), GetAdoption()->ListBusyThreads(threads));
  auto array = Napi::Float64Array::New(args.Env(), 2 * threads.size());
  for (size_t i = 0; i < threads.size(); i++) {
    array[2 * i] = threads[i].id;
    array[2 * i + 1] = threads[i].cpu_time_ms;
  }
  return array;
}

}  // namespace

void ExportAdoption(Napi::Object exports) {
  if (!GetAdoption()) return;
  Export(exports, "isMainThread", AskAdoption<&Adoption::IsMainThread>);
  Export(exports, "isSubreaper", AskAdoption<&Adoption::IsSubreaper>);
  Export(exports, "setSubreaper", SetSubreaper);
  Export(exports, "listZombies", ListZombies);
  Export(exports, "listChildrenEver", ListChildrenEver);
  Export(exports, "reap", Reap);
  Export(exports, "listBusyThreads", ListBusyThreads);
}

}  // namespace proctable
