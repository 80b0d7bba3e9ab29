#include <cstring>
#include <memory>
#include <optional>

#include "backend.h"
#include "glue/background.h"
#include "glue/changes.h"
#include "glue/errors.h"
#include "glue/exports.h"
#include "glue/pack.h"
#include "glue/query.h"

namespace proctable {
namespace {

Napi::Value Read(const Napi::CallbackInfo& args) {
  const Request request = ToRequest(args[0]);
  Table table;
  Check(args.Env(), ReadTable(request.query, table));
  return ToBuffer(args.Env(), table, request.layout);
}

// Packs the table on the background thread, so that the JavaScript thread only has to copy it.
Finish ToFinish(Error error, const Table& table, const Layout& layout) {
  std::vector<char> packed(error ? 0 : PackedSize(table, layout));
  if (!error) Pack(table, layout, packed.data());
  return [error, packed = std::move(packed)](Napi::Env env) {
    Check(env, error);
    auto buffer = Napi::ArrayBuffer::New(env, packed.size());
    std::memcpy(buffer.Data(), packed.data(), packed.size());
    return buffer;
  };
}

Napi::Value ReadAsync(const Napi::CallbackInfo& args) {
  Request request = ToRequest(args[0]);
  request.query.in_background = true;
  return RunInBackground(args.Env(), [request = std::move(request)] {
    Table table;
    const Error error = ReadTable(request.query, table);
    return ToFinish(error, table, request.layout);
  });
}

struct Sampling {
  Request request;
  std::unique_ptr<Sampler> sampler;
  std::optional<Changes> changes;

  // Points `table` at the result, which is either in `spare` or owned by the sampler.
  Error Read(Table& spare, const Table*& table) {
    table = &spare;
    if (Error error = sampler ? sampler->Read(table) : ReadTable(request.query, spare))
      return error;
    if (changes) table = &(spare = changes->Take(*table));
    return {};
  }
};

// JavaScript owns one of these, so collecting a sampler or ending its Worker closes its handles. A
// read in the background owns another, which keeps them open until it has ended.
using SharedSampling = std::shared_ptr<Sampling>;

SharedSampling& SamplingOf(Napi::Value value) {
  return *value.As<Napi::External<SharedSampling>>().Data();
}

// Takes (the query, maxHandles, whether to give only the changes, whether it is for the background)
Napi::Value CreateSampler(const Napi::CallbackInfo& args) {
  auto sampling = std::make_shared<Sampling>();
  sampling->request = ToRequest(args[0]);
  Query& query = sampling->request.query;
  query.in_background = args[3].As<Napi::Boolean>();
  sampling->sampler = OpenSampler(query, args[1].As<Napi::Number>().Int64Value());
  if (args[2].As<Napi::Boolean>().Value()) sampling->changes.emplace(query.columns);
  return Napi::External<SharedSampling>::New(
      args.Env(), new SharedSampling(std::move(sampling)),
      [](Napi::Env, SharedSampling* shared) { delete shared; });
}

Napi::Value Sample(const Napi::CallbackInfo& args) {
  Sampling& sampling = *SamplingOf(args[0]);
  Table spare;
  const Table* table = nullptr;
  Check(args.Env(), sampling.Read(spare, table));
  return ToBuffer(args.Env(), *table, sampling.request.layout);
}

Napi::Value SampleAsync(const Napi::CallbackInfo& args) {
  return RunInBackground(args.Env(), [sampling = SamplingOf(args[0])] {
    Table spare;
    const Table* table = nullptr;
    const Error error = sampling->Read(spare, table);
    return ToFinish(error, *table, sampling->request.layout);
  });
}

Napi::Value CloseSampler(const Napi::CallbackInfo& args) {
  SamplingOf(args[0]).reset();
  return args.Env().Undefined();
}

Napi::Value GetHost(const Napi::CallbackInfo& args) {
  Host host;
  Check(args.Env(), ReadHost(host));
  auto result = Napi::Object::New(args.Env());
  result.Set("boot", host.boot);
  result.Set("namespace", host.name_space);
  result.Set("ticksPerMs", host.ticks_per_ms);
  result.Set("hasStartTimes", host.has_start_times);
  result.Set("raceFreeSignals", host.race_free_signals);
  return result;
}

Napi::Value GetPidClock(const Napi::CallbackInfo& args) {
  PidClock clock;
  if (!ReadPidClock(clock)) return args.Env().Null();
  auto result = Napi::Object::New(args.Env());
  result.Set("lastPid", static_cast<double>(clock.last_pid));
  result.Set("forks", static_cast<double>(clock.forks));
  result.Set("lap", static_cast<double>(clock.lap));
  result.Set("tick", static_cast<double>(clock.tick));
  return result;
}

}  // namespace

void ExportTables(Napi::Object exports) {
  Export(exports, "host", GetHost);
  Export(exports, "pidClock", GetPidClock);
  Export(exports, "read", Read);
  Export(exports, "readAsync", ReadAsync);
  Export(exports, "createSampler", CreateSampler);
  Export(exports, "sample", Sample);
  Export(exports, "sampleAsync", SampleAsync);
  Export(exports, "closeSampler", CloseSampler);
}

}  // namespace proctable
