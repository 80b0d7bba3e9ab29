#include "listeners.h"

#include <string>
#include <utility>

#include "glue/background.h"
#include "glue/errors.h"
#include "glue/exports.h"

namespace proctable {
namespace {

// (tcp, udp, port, among), where `among` ascends.
ListenerQuery ToListenerQuery(const Napi::CallbackInfo& args) {
  ListenerQuery query;
  query.protocols = 0;
  if (args[0].As<Napi::Boolean>().Value()) query.protocols |= kTcp;
  if (args[1].As<Napi::Boolean>().Value()) query.protocols |= kUdp;
  query.port = static_cast<uint16_t>(args[2].As<Napi::Number>().Uint32Value());
  const auto among = args[3].As<Napi::Int32Array>();
  query.among.assign(among.Data(), among.Data() + among.ElementLength());
  return query;
}

template <typename Items, typename Write>
void WriteArray(std::string& json, const Items& items, Write write) {
  json += '[';
  for (const auto& item : items) {
    if (&item != items.data()) json += ',';
    write(item);
  }
  json += ']';
}

// The ListenerReading of src/system/listeners.ts. As text it can be built off the main thread, and
// costs one Node-API call however many sockets there are. An address needs no escaping.
std::string ToJson(const Listeners& found) {
  std::string json = found.hidden ? R"({"hidden":true)" : R"({"hidden":false)";
  json += R"(,"withheld":)";
  WriteArray(json, found.withheld, [&](Pid pid) { json += std::to_string(pid); });
  json += R"(,"sockets":)";
  WriteArray(json, found.sockets, [&](const Listener& socket) {
    json += socket.protocol == kTcp ? R"({"protocol":"tcp")" : R"({"protocol":"udp")";
    json += R"(,"address":")" + socket.address + R"(","port":)" + std::to_string(socket.port);
    json += R"(,"holders":)";
    WriteArray(json, socket.holders, [&](const Holder& holder) {
      json += R"({"pid":)" + std::to_string(holder.pid);
      json += R"(,"start":")" + std::to_string(holder.start) + R"("})";
    });
    json += '}';
  });
  return json + '}';
}

Finish Answer(const ListenerQuery& query) {
  Listeners found;
  const Error error = ReadListeners(query, found);
  return [error, json = ToJson(found)](Napi::Env env) {
    Check(env, error);
    return Napi::String::New(env, json);
  };
}

Napi::Value List(const Napi::CallbackInfo& args) {
  return Answer(ToListenerQuery(args))(args.Env());
}

Napi::Value ListAsync(const Napi::CallbackInfo& args) {
  ListenerQuery query = ToListenerQuery(args);
  query.in_background = true;
  return RunInBackground(args.Env(), [query = std::move(query)] { return Answer(query); });
}

}  // namespace

void ExportListeners(Napi::Object exports) {
  Export(exports, "listeners", List);
  Export(exports, "listenersAsync", ListAsync);
}

}  // namespace proctable
