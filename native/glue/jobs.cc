#include "glue/exports.h"

#ifndef _WIN32

void proctable::ExportJobs(Napi::Object /*exports*/) {}

#else

#include <algorithm>

#include "glue/errors.h"

namespace proctable {
namespace {

// Null once it has been closed. Its finalizer runs when a Worker ends, and so kills the Job.
using Slot = std::unique_ptr<Job>;

Slot& SlotOf(const Napi::CallbackInfo& args) { return *args[0].As<Napi::External<Slot> >().Data(); }

Job& JobOf(const Napi::CallbackInfo& args) {
  const Slot& slot = SlotOf(args);
  if (!slot) throw ToJs(args.Env(), {EBADF, "job"});
  return *slot;
}

// Calls `method` with a process's PID and start time. False if that gives ESRCH.
Napi::Value CallWithProcess(const Napi::CallbackInfo& args, Error (Job::*method)(Pid, uint64_t)) {
  bool lossless = false;
  const uint64_t start = args[2].As<Napi::BigInt>().Uint64Value(&lossless);
  const Error error = (JobOf(args).*method)(IntAt(args, 1), start);
  if (error.code != ESRCH) Check(args.Env(), error);
  return Napi::Boolean::New(args.Env(), !error);
}

Napi::Value Create(const Napi::CallbackInfo& args) {
  auto slot = std::make_unique<Slot>();
  Check(args.Env(), OpenJob(*slot));
  return Napi::External<Slot>::New(args.Env(), slot.release(),
                                   [](Napi::Env, Slot* owned) { delete owned; });
}

Napi::Value Add(const Napi::CallbackInfo& args) { return CallWithProcess(args, &Job::Add); }

Napi::Value Has(const Napi::CallbackInfo& args) { return CallWithProcess(args, &Job::Find); }

Napi::Value List(const Napi::CallbackInfo& args) {
  std::vector<Pid> pids;
  Check(args.Env(), JobOf(args).List(pids));
  return ToInt32Array(args.Env(), pids);
}

Napi::Value CpuTime(const Napi::CallbackInfo& args) {
  double ms = 0;
  Check(args.Env(), JobOf(args).ReadCpuTime(ms));
  return Napi::Number::New(args.Env(), ms);
}

Napi::Value Terminate(const Napi::CallbackInfo& args) {
  Check(args.Env(), JobOf(args).Terminate());
  return args.Env().Undefined();
}

Napi::Value Release(const Napi::CallbackInfo& args) {
  Check(args.Env(), JobOf(args).Disarm());
  SlotOf(args).reset();
  return args.Env().Undefined();
}

}  // namespace

void ExportJobs(Napi::Object exports) {
  Export(exports, "createJob", Create);
  Export(exports, "addToJob", Add);
  Export(exports, "isInJob", Has);
  Export(exports, "listJob", List);
  Export(exports, "jobCpuTime", CpuTime);
  Export(exports, "terminateJob", Terminate);
  Export(exports, "releaseJob", Release);
}

}  // namespace proctable

#endif
