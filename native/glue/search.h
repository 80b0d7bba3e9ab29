#ifndef PROCTABLE_GLUE_SEARCH_H_
#define PROCTABLE_GLUE_SEARCH_H_

#include <napi.h>

#include <string>
#include <utility>

#include "glue/background.h"
#include "glue/errors.h"

namespace proctable {

// Exports a search for the holders of a port or a file, twice: `name` returns the answer as JSON,
// and `async_name` a promise of it. `search` may run on any thread.
template <typename Query>
void ExportSearch(Napi::Object exports, const char* name, const char* async_name,
                  Query (*to_query)(const Napi::CallbackInfo&),
                  Error (*search)(const Query&, std::string& json)) {
  const auto answer = [search](const Query& query) -> Finish {
    std::string json;
    const Error error = search(query, json);
    return [error, json = std::move(json)](Napi::Env env) {
      Check(env, error);
      return Napi::String::New(env, json);
    };
  };
  Export(exports, name,
         [=](const Napi::CallbackInfo& args) { return answer(to_query(args))(args.Env()); });
  Export(exports, async_name, [=](const Napi::CallbackInfo& args) {
    Query query = to_query(args);
    query.in_background = true;
    return RunInBackground(args.Env(),
                           [answer, query = std::move(query)] { return answer(query); });
  });
}

}  // namespace proctable

#endif  // PROCTABLE_GLUE_SEARCH_H_
