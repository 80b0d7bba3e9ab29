#include <cstring>

#include "backend.h"
#include "glue/background.h"
#include "glue/errors.h"
#include "glue/exports.h"
#include "glue/pack.h"
#include "glue/query.h"

namespace proctable {
namespace {

// Never an external buffer, which Electron forbids.
Napi::Value ToBuffer(Napi::Env env, const Table& table, const Layout& layout) {
  auto buffer = Napi::ArrayBuffer::New(env, PackedSize(table, layout));
  Pack(table, layout, buffer.Data());
  return buffer;
}

Napi::Value Read(const Napi::CallbackInfo& args) {
  const Request request = ToRequest(args[0]);
  Table table;
  Check(args.Env(), ReadTable(request.query, table));
  return ToBuffer(args.Env(), table, request.layout);
}

Napi::Value ReadAsync(const Napi::CallbackInfo& args) {
  Request request = ToRequest(args[0]);
  request.query.in_background = true;
  return RunInBackground(args.Env(), [request = std::move(request)]() -> Finish {
    Table table;
    const Error error = ReadTable(request.query, table);
    std::vector<char> packed(error ? 0 : PackedSize(table, request.layout));
    if (!error) Pack(table, request.layout, packed.data());
    return [error, packed = std::move(packed)](Napi::Env env) {
      Check(env, error);
      auto buffer = Napi::ArrayBuffer::New(env, packed.size());
      std::memcpy(buffer.Data(), packed.data(), packed.size());
      return buffer;
    };
  });
}

// JavaScript owns this, so collecting a sampler or ending its Worker closes its handles.
struct Sampling {
  Request request;
  std::unique_ptr<Sampler> sampler;
};

// (the query, maxHandles)
Napi::Value CreateSampler(const Napi::CallbackInfo& args) {
  const Request request = ToRequest(args[0]);
  const int64_t max_handles = args[1].As<Napi::Number>().Int64Value();
  return Napi::External<Sampling>::New(
      args.Env(), new Sampling{request, OpenSampler(request.query, max_handles)},
      [](Napi::Env, Sampling* sampling) { delete sampling; });
}

Napi::Value Sample(const Napi::CallbackInfo& args) {
  Sampling& sampling = *args[0].As<Napi::External<Sampling>>().Data();
  Table cold;
  const Table* table = &cold;
  Check(args.Env(),
        sampling.sampler ? sampling.sampler->Read(table) : ReadTable(sampling.request.query, cold));
  return ToBuffer(args.Env(), *table, sampling.request.layout);
}

Napi::Value CloseSampler(const Napi::CallbackInfo& args) {
  args[0].As<Napi::External<Sampling>>().Data()->sampler.reset();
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
  Export(exports, "closeSampler", CloseSampler);
}

}  // namespace proctable
