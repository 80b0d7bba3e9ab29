#include "glue/exports.h"

#ifdef _WIN32

void proctable::ExportInterrupts(Napi::Object /*exports*/) {}

#else

#include <optional>

#include "glue/errors.h"
#include "posix/interrupts.h"
#include "posix/senders.h"

namespace proctable {
namespace {

// JavaScript owns this, so a Worker that is terminated in the middle of a freeze lets go too.
using Slot = std::optional<InterruptHold>;

Napi::Value Hold(const Napi::CallbackInfo& args) {
  auto slot = std::make_unique<Slot>(std::in_place);
  const auto hold =
      Napi::External<Slot>::New(args.Env(), slot.get(), [](Napi::Env, Slot* it) { delete it; });
  slot.release();
  return hold;
}

Napi::Value Release(const Napi::CallbackInfo& args) {
  args[0].As<Napi::External<Slot> >().Data()->reset();
  return args.Env().Undefined();
}

Napi::Value Trace(const Napi::CallbackInfo& args) {
  TraceSenders(IntAt(args, 0), args[1].As<Napi::Boolean>().Value());
  return args.Env().Undefined();
}

Napi::Value Count(const Napi::CallbackInfo& args) {
  const auto sender = static_cast<Sender>(IntAt(args, 1));
  const uint32_t count = CountSignals(IntAt(args, 0), sender);
  return Napi::Number::New(args.Env(), count);
}

Napi::Value Last(const Napi::CallbackInfo& args) {
  return Napi::Number::New(args.Env(), LastSender(IntAt(args, 0)));
}

Napi::Value IsOnItsWay(const Napi::CallbackInfo& args) {
  return Napi::Boolean::New(args.Env(), IsSignalOnItsWay());
}

}  // namespace

void ExportInterrupts(Napi::Object exports) {
  Export(exports, "holdInterrupts", Hold);
  Export(exports, "releaseInterrupts", Release);
  Export(exports, "traceSenders", Trace);
  Export(exports, "countSignals", Count);
  Export(exports, "lastSender", Last);
  Export(exports, "isSignalOnItsWay", IsOnItsWay);
}

}  // namespace proctable

#endif
