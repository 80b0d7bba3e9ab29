// libFuzzer target for macOS's lists of sockets.
#include "darwin/pcb_list.h"

#include "require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace proctable;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  for (const Protocol protocol : {kTcp, kUdp}) {
    std::vector<Endpoint> endpoints;
    if (!ParsePcbList(input, protocol, endpoints)) continue;
    Require(endpoints.size() <= size / 80);
    for (const Endpoint& endpoint : endpoints) {
      // The address goes into JSON without being escaped.
      const Listener listener = endpoint.ToListener();
      Require(listener.address.find_first_not_of("0123456789abcdef.:") == std::string::npos);
      Require(!listener.address.empty() && (listener.port != 0 || !endpoint.IsListening()));
    }
    // A reply that is cut short must not pass for one with fewer sockets.
    Require(!ParsePcbList(input.substr(0, size - 1), protocol, endpoints));
  }
  return 0;
}
