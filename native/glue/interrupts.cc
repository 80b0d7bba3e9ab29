#include "glue/exports.h"

#ifdef _WIN32

void proctable::ExportInterrupts(Napi::Object /*exports*/) {}

#else

#include <optional>

#include "glue/errors.h"
#include "posix/interrupts.h"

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

}  // namespace

void ExportInterrupts(Napi::Object exports) {
  Export(exports, "holdInterrupts", Hold);
  Export(exports, "releaseInterrupts", Release);
}

}  // namespace proctable

#endif
