// Writers for replies in JSON. Text can be built off the main thread, and handing it to JavaScript
// costs one Node-API call whatever its size.
#ifndef PROCTABLE_GLUE_JSON_H_
#define PROCTABLE_GLUE_JSON_H_

#include <string>
#include <vector>

#include "backend.h"

namespace proctable {

template <typename Items, typename Write>
void WriteArray(std::string& json, const Items& items, Write write) {
  json += '[';
  for (const auto& item : items) {
    if (&item != items.data()) json += ',';
    write(item);
  }
  json += ']';
}

inline void WritePids(std::string& json, const std::vector<Pid>& pids) {
  WriteArray(json, pids, [&](Pid pid) { json += std::to_string(pid); });
}

// Each is a Holder of src/system/listeners.ts.
inline void WriteHolders(std::string& json, const std::vector<Holder>& holders) {
  WriteArray(json, holders, [&](const Holder& holder) {
    json += R"({"pid":)" + std::to_string(holder.pid);
    json += R"(,"start":")" + std::to_string(holder.start) + R"("})";
  });
}

}  // namespace proctable

#endif  // PROCTABLE_GLUE_JSON_H_
