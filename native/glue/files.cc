#include "files.h"

#include <string>
#include <utility>

#include "glue/background.h"
#include "glue/errors.h"
#include "glue/exports.h"
#include "glue/json.h"
#include "glue/query.h"

namespace proctable {
namespace {

// From the NativeFileQuery of src/system/files.ts.
FileQuery ToFileQuery(const Napi::CallbackInfo& args) {
  FileQuery query;
  query.path = args[0].As<Napi::String>().Utf8Value();
  query.only_as_cwd = args[1].As<Napi::Boolean>().Value();
  if (!args[2].IsUndefined()) query.among = ToPids(args[2]);
  return query;
}

// The FileReading of src/system/files.ts.
std::string ToJson(const FileUsers& found) {
  std::string json = R"({"users":)";
  WriteHolders(json, found.users);
  json += R"(,"withheld":)";
  WritePids(json, found.withheld);
  return json + (found.hidden ? R"(,"hidden":true})" : R"(,"hidden":false})");
}

Finish Answer(const FileQuery& query) {
  FileUsers found;
  const Error error = ReadFileUsers(query, found);
  return [error, json = ToJson(found)](Napi::Env env) {
    Check(env, error);
    return Napi::String::New(env, json);
  };
}

Napi::Value Search(const Napi::CallbackInfo& args) { return Answer(ToFileQuery(args))(args.Env()); }

Napi::Value SearchAsync(const Napi::CallbackInfo& args) {
  FileQuery query = ToFileQuery(args);
  query.in_background = true;
  return RunInBackground(args.Env(), [query = std::move(query)] { return Answer(query); });
}

}  // namespace

void ExportFiles(Napi::Object exports) {
  Export(exports, "fileUsers", Search);
  Export(exports, "fileUsersAsync", SearchAsync);
}

}  // namespace proctable
