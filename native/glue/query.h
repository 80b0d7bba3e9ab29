#ifndef PROCTABLE_GLUE_QUERY_H_
#define PROCTABLE_GLUE_QUERY_H_

#include <napi.h>

#include "backend.h"
#include "glue/pack.h"

namespace proctable {

// A query, and the order in which its caller wants the columns packed.
struct Request {
  Query query;
  Layout layout;
};

// From the NativeQuery of src/system/native-query.ts. Throws EINVAL for one that makes no sense.
Request ToRequest(Napi::Value value);

// From an Int32Array. Ascending, each once.
std::vector<Pid> ToPids(Napi::Value value);

}  // namespace proctable

#endif  // PROCTABLE_GLUE_QUERY_H_
