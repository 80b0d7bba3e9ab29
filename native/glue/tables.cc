#include <algorithm>
#include <cstring>

#include "backend.h"
#include "glue/errors.h"
#include "glue/exports.h"
#include "glue/pack.h"

namespace proctable {
namespace {

// (scope, pids, columns, bornAfter)
Query ToQuery(const Napi::CallbackInfo& args) {
  Query query;
  query.scope = static_cast<Scope>(args[0].As<Napi::Number>().Uint32Value());
  const auto pids = args[1].As<Napi::Int32Array>();
  query.pids.assign(pids.Data(), pids.Data() + pids.ElementLength());
  query.columns = args[2].As<Napi::Number>().Uint32Value();
  query.born_after = args[3].As<Napi::Number>().Int32Value();

  std::sort(query.pids.begin(), query.pids.end());
  query.pids.erase(std::unique(query.pids.begin(), query.pids.end()), query.pids.end());
  const bool valid = query.pids.empty() ? query.scope != Scope::kGroup : query.pids.front() > 0;
  if (!valid) Check(args.Env(), {EINVAL, "read"});
  return query;
}

// Never an external buffer, which Electron forbids.
Napi::Value ToBuffer(Napi::Env env, const Table& table, uint32_t columns) {
  auto buffer = Napi::ArrayBuffer::New(env, PackedSize(table, columns));
  Pack(table, columns, buffer.Data());
  return buffer;
}

Napi::Value Read(const Napi::CallbackInfo& args) {
  const Query query = ToQuery(args);
  Table table;
  Check(args.Env(), ReadTable(query, table));
  return ToBuffer(args.Env(), table, query.columns);
}

class ReadWorker final : public Napi::AsyncWorker {
 public:
  ReadWorker(Napi::Env env, Query query)
      : AsyncWorker(env, "proctable.read"), query_(std::move(query)), result_(env) {}

  Napi::Promise promise() const { return result_.Promise(); }

 private:
  void Execute() override {
    try {
      Table table;
      if ((error_ = ReadTable(query_, table))) return;
      packed_.resize(PackedSize(table, query_.columns));
      Pack(table, query_.columns, packed_.data());
    } catch (const std::bad_alloc&) {
      error_ = kOutOfMemory;
    }
  }

  void OnOK() override {
    if (error_) return result_.Reject(ToJs(Env(), error_).Value());
    auto buffer = Napi::ArrayBuffer::New(Env(), packed_.size());
    std::memcpy(buffer.Data(), packed_.data(), packed_.size());
    result_.Resolve(buffer);
  }

  const Query query_;
  const Napi::Promise::Deferred result_;
  std::vector<char> packed_;
  proctable::Error error_;
};

Napi::Value ReadAsync(const Napi::CallbackInfo& args) {
  Query query = ToQuery(args);
  query.in_background = true;
  auto* const worker = new ReadWorker(args.Env(), std::move(query));  // deletes itself when done
  worker->Queue();
  return worker->promise();
}

// JavaScript owns this, so collecting a sampler or ending its Worker closes its handles.
struct Sampling {
  Query query;
  std::unique_ptr<Sampler> sampler;
};

// (the query, maxHandles)
Napi::Value CreateSampler(const Napi::CallbackInfo& args) {
  const Query query = ToQuery(args);
  const int64_t max_handles = args[4].As<Napi::Number>().Int64Value();
  return Napi::External<Sampling>::New(args.Env(),
                                       new Sampling{query, OpenSampler(query, max_handles)},
                                       [](Napi::Env, Sampling* sampling) { delete sampling; });
}

Napi::Value Sample(const Napi::CallbackInfo& args) {
  Sampling& sampling = *args[0].As<Napi::External<Sampling>>().Data();
  Table table;
  Check(args.Env(),
        sampling.sampler ? sampling.sampler->Read(table) : ReadTable(sampling.query, table));
  return ToBuffer(args.Env(), table, sampling.query.columns);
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
