// What a kill asks about processes, beyond their rows.
#include "glue/errors.h"
#include "glue/exports.h"
#include "glue/query.h"

#ifndef _WIN32
#include "posix/inspect.h"
#include "posix/streams.h"
#endif

namespace proctable {
namespace {

OrphanSearch ToSearch(Napi::Value value) {
  return static_cast<OrphanSearch>(value.As<Napi::Number>().Uint32Value());
}

// Takes the query, an OrphanSearch, and the fields of a TraceSearch. Returns the packed table and
// the ids that were only partly searched, or null if the caller must read the whole table instead.
Napi::Value GetKin(const Napi::CallbackInfo& args) {
  const Napi::Env env = args.Env();
  const Request request = ToRequest(args[0]);
  const TraceSearch traces{ToSearch(args[2]), IntAt(args, 3), ToPids(args[4]), ToInts(args[5])};
  Table table;
  std::vector<Pid> ids;
  const Error error = ReadKin(request.query, ToSearch(args[1]), traces, table, ids);
  if (error.code == ENOTSUP) return env.Null();
  Check(env, error);

  auto result = Napi::Array::New(env, 2);
  result.Set(0u, ToBuffer(env, table, request.layout));
  result.Set(1u, ToInt32Array(env, ids));
  return result;
}

#ifndef _WIN32

// Takes our ends of the streams, and the PIDs to choose from.
Napi::Value WritersAmong(const Napi::CallbackInfo& args) {
  std::vector<Pid> pids = ToPids(args[1]);
  Check(args.Env(), KeepWriters(ToInts(args[0]), pids));
  return ToInt32Array(args.Env(), pids);
}

Napi::Value InitsAmong(const Napi::CallbackInfo& args) {
  return ToInt32Array(args.Env(), NamespaceInitsAmong(ToPids(args[0])));
}

template <bool (*kAsk)(Pid)>
Napi::Value AskAbout(const Napi::CallbackInfo& args) {
  return Napi::Boolean::New(args.Env(), kAsk(IntAt(args, 0)));
}

#endif

}  // namespace

void ExportKin(Napi::Object exports) {
  Export(exports, "readKin", GetKin);
#ifndef _WIN32
  Export(exports, "writersAmong", WritersAmong);
  Export(exports, "initsAmong", InitsAmong);
  Export(exports, "isAsleep", AskAbout<IsAsleep>);
  Export(exports, "mayAwaitSignal", AskAbout<MayAwaitSignal>);
#endif
}

}  // namespace proctable
