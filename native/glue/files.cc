#include "files.h"

#include <string>

#include "glue/exports.h"
#include "glue/json.h"
#include "glue/query.h"
#include "glue/search.h"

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

Error Search(const FileQuery& query, std::string& json) {
  FileUsers found;
  if (Error error = ReadFileUsers(query, found)) return error;
  json = ToJson(found);
  return {};
}

}  // namespace

void ExportFiles(Napi::Object exports) {
  ExportSearch(exports, "fileUsers", "fileUsersAsync", ToFileQuery, Search);
}

}  // namespace proctable
