#include <memory>

#include "backend.h"
#include "glue/errors.h"
#include "glue/exports.h"

namespace proctable {
namespace {

// JavaScript owns this, so ending a Worker in the middle of a wait closes the record too.
using Owner = std::unique_ptr<ExitRecord>;

Owner& OwnerOf(const Napi::CallbackInfo& args) {
  return *args[0].As<Napi::External<Owner>>().Data();
}

// Takes (pid, start). Returns null if the process is gone, or the system withholds it.
Napi::Value OpenRecord(const Napi::CallbackInfo& args) {
  const Pid pid = IntAt(args, 0);
  bool lossless = false;
  const uint64_t start = args[1].As<Napi::BigInt>().Uint64Value(&lossless);
  if (pid <= 0 || !lossless) Check(args.Env(), {EINVAL, "open"});
  Owner record;
  const Error error = OpenExitRecord(pid, start, record);
  if (error.code == ESRCH || error.code == EPERM) return args.Env().Null();
  Check(args.Env(), error);
  return Napi::External<Owner>::New(args.Env(), new Owner(std::move(record)),
                                    [](Napi::Env, Owner* owner) { delete owner; });
}

// The exit code, or the signal's number negated; null if withheld, and undefined if pending.
Napi::Value ReadRecord(const Napi::CallbackInfo& args) {
  const Owner& record = OwnerOf(args);
  ExitStatus status;
  Check(args.Env(), record ? record->Read(status) : Error{EBADF, "read"});
  if (status.kind == ExitStatus::kPending) return args.Env().Undefined();
  if (status.kind == ExitStatus::kWithheld) return args.Env().Null();
  const double value = status.value;
  return Napi::Number::New(args.Env(), status.kind == ExitStatus::kSignalled ? -value : value);
}

Napi::Value CloseRecord(const Napi::CallbackInfo& args) {
  OwnerOf(args).reset();
  return args.Env().Undefined();
}

}  // namespace

void ExportExitRecords(Napi::Object exports) {
  Export(exports, "openExitRecord", OpenRecord);
  Export(exports, "readExitRecord", ReadRecord);
  Export(exports, "closeExitRecord", CloseRecord);
}

}  // namespace proctable
