#include "listeners.h"

#include <string>

#include "glue/exports.h"
#include "glue/json.h"
#include "glue/search.h"

namespace proctable {
namespace {

// The arguments are (tcp, udp, port, among, anyState), with `among` in ascending order.
ListenerQuery ToListenerQuery(const Napi::CallbackInfo& args) {
  ListenerQuery query;
  query.protocols = 0;
  if (args[0].As<Napi::Boolean>().Value()) query.protocols |= kTcp;
  if (args[1].As<Napi::Boolean>().Value()) query.protocols |= kUdp;
  query.port = static_cast<uint16_t>(args[2].As<Napi::Number>().Uint32Value());
  query.among = ToInts(args[3]);
  query.any_state = args[4].As<Napi::Boolean>().Value();
  return query;
}

// The ListenerReading of src/system/listeners.ts. An address needs no escaping.
std::string ToJson(const Listeners& found) {
  std::string json = found.hidden ? R"({"hidden":true)" : R"({"hidden":false)";
  json += R"(,"withheld":)";
  WritePids(json, found.withheld);
  json += R"(,"sockets":)";
  WriteArray(json, found.sockets, [&](const Listener& socket) {
    json += socket.protocol == kTcp ? R"({"protocol":"tcp")" : R"({"protocol":"udp")";
    json += R"(,"address":")" + socket.address + R"(","port":)" + std::to_string(socket.port);
    json += socket.dual_stack ? R"(,"isDualStack":true)" : R"(,"isDualStack":false)";
    json += R"(,"holders":)";
    WriteHolders(json, socket.holders);
    json += '}';
  });
  return json + '}';
}

Error Search(const ListenerQuery& query, std::string& json) {
  Listeners found;
  const Error error =
      query.any_state ? ListOpenSockets(query, found.sockets) : ReadListeners(query, found);
  if (!error) json = ToJson(found);
  return error;
}

}  // namespace

void ExportListeners(Napi::Object exports) {
  ExportSearch(exports, "listeners", "listenersAsync", ToListenerQuery, Search);
}

}  // namespace proctable
