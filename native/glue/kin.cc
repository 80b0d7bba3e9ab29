#include <algorithm>

#include "glue/errors.h"
#include "glue/exports.h"
#include "glue/query.h"

namespace proctable {
namespace {

// (the query, an OrphanSearch). Gives the packed table and the ids that were partly searched, or
// null.
Napi::Value GetKin(const Napi::CallbackInfo& args) {
  const Napi::Env env = args.Env();
  const Request request = ToRequest(args[0]);
  Table table;
  std::vector<Pid> ids;
  const auto search = static_cast<OrphanSearch>(args[1].As<Napi::Number>().Uint32Value());
  const Error error = ReadKin(request.query, search, table, ids);
  if (error.code == ENOTSUP) return env.Null();
  Check(env, error);

  auto packed = Napi::ArrayBuffer::New(env, PackedSize(table, request.layout));
  Pack(table, request.layout, packed.Data());
  auto partly_searched = Napi::Int32Array::New(env, ids.size());
  std::copy(ids.begin(), ids.end(), partly_searched.Data());
  auto result = Napi::Array::New(env, 2);
  result.Set(0u, packed);
  result.Set(1u, partly_searched);
  return result;
}

}  // namespace

void ExportKin(Napi::Object exports) { Export(exports, "readKin", GetKin); }

}  // namespace proctable
