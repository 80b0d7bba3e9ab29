#include <csignal>
#include <cstdlib>
#include <map>

#include "backend.h"
#include "glue/errors.h"
#include "glue/exit_watcher.h"
#include "glue/exports.h"
#include "glue/instance.h"
#include "glue/notifier.h"

namespace proctable {
namespace {

// What a kill has stopped through a handle. If the program or Worker ends before the kill does,
// Thaw() continues it, so that nothing stays stopped for good.
enum Frozen : uint32_t { kFrozenProcess = 1 << 0, kFrozenGroup = 1 << 1 };

struct Handle {
  Pid pid = 0;
  std::unique_ptr<Process> process;
  bool watched = false;
  uint32_t frozen = 0;
  // There is a callback for each handle, not one for the addon, because several copies of our
  // JavaScript may share one addon: Jest evaluates it anew for each test file.
  Napi::FunctionReference on_exit{};
};

void Thaw([[maybe_unused]] Handle& handle) {
#ifdef SIGCONT
  try {
    if ((handle.frozen & kFrozenGroup) && handle.process->SignalGroup(SIGCONT).code == ENOTSUP) {
      (void)SignalGroup(handle.pid, SIGCONT);
    }
    if (handle.frozen & kFrozenProcess) (void)handle.process->Signal(SIGCONT);
  } catch (const std::bad_alloc&) {
    // No caller is left to take the error, and the other handles must still be thawed.
  }
#endif
}

// The open processes of one Node environment, which JavaScript knows by number.
class Handles final : Notifier::Listener {
 public:
  explicit Handles(Napi::Env env) : env_(env), notifier_(env, "proctable.exits", this) {}

  ~Handles() {
    CloseAll();
    if (freezer_ == this) freezer_ = nullptr;
  }

  uint32_t Add(Pid pid, std::unique_ptr<Process> process) {
    do {
      last_id_++;
    } while (last_id_ == 0 || open_.count(last_id_));
    open_.emplace(last_id_, Handle{pid, std::move(process)});
    return last_id_;
  }

  Handle& Get(uint32_t id) {
    const auto found = open_.find(id);
    if (found == open_.end()) throw ToJs(env_, {EBADF, "handle"});
    return found->second;
  }

  bool Watch(uint32_t id, Napi::Function on_exit) {
    Handle& handle = Get(id);
    if (!handle.watched) handle.watched = watcher_.Add(*handle.process, id);
    if (handle.watched) handle.on_exit = Napi::Persistent(on_exit);
    return handle.watched;
  }

  void Close(uint32_t id) {
    Handle& handle = Get(id);
    Thaw(handle);
    if (handle.watched) watcher_.Remove(*handle.process, id);
    open_.erase(id);
  }

  void SetFrozen(uint32_t id, uint32_t frozen) {
    // A user's `spare` callback may call process.exit() while processes are stopped, and that runs
    // no clean-up hook on the main thread. So an atexit handler thaws them. On Linux the handler
    // stays registered after a Worker's addon is unloaded, so binding.gyp forbids unloading.
    [[maybe_unused]] static const int registered = std::atexit([] {
      if (!freezer_) return;
      for (auto& entry : freezer_->open_) Thaw(entry.second);
    });
    freezer_ = this;
    Get(id).frozen = frozen;
  }

  void DeliverExits(double timeout_ms) {
    if (timeout_ms > 0) watcher_.Await(timeout_ms);
    for (uint32_t id = 0; watcher_.Take(id);) {
      // An earlier listener may have closed this handle.
      const auto found = open_.find(id);
      if (found == open_.end() || found->second.on_exit.IsEmpty()) continue;
      const Napi::Function on_exit = found->second.on_exit.Value();
      found->second.on_exit.Reset();
      // A listener's exception stays pending, and reaches our caller.
      if (napi_call_function(env_, on_exit, on_exit, 0, nullptr, nullptr) != napi_ok) return;
    }
  }

 private:
  void OnNotify() override { DeliverExits(0); }
  void OnTeardown() override { CloseAll(); }

  void CloseAll() {
    while (!open_.empty()) Close(open_.begin()->first);
  }

  // The instance that last stopped a process on this thread. A freeze is synchronous, so no other
  // instance on the thread can have one under way.
  static inline thread_local Handles* freezer_ = nullptr;

  Napi::Env env_;
  std::map<uint32_t, Handle> open_;
  uint32_t last_id_ = 0;
  Notifier notifier_;  // never keeps the event loop alive: a waiting caller does that
  ExitWatcher watcher_{[this] { notifier_.Notify(); }};
};

Handles& HandlesOf(const Napi::CallbackInfo& args) { return InstanceOf<Handles>(args.Env()); }

uint32_t IdOf(const Napi::CallbackInfo& args) { return args[0].As<Napi::Number>().Uint32Value(); }

Handle& HandleOf(const Napi::CallbackInfo& args) { return HandlesOf(args).Get(IdOf(args)); }

// "Gone" and "denied" are ordinary outcomes of a signal, and are returned. Other errors are thrown.
Napi::Value ToDelivery(Napi::Env env, const Error& error) {
  if (error.code == ESRCH) return Napi::String::New(env, "gone");
  if (error.code == EPERM) return Napi::String::New(env, "denied");
  Check(env, error);
  return Napi::String::New(env, "sent");
}

Napi::Value Open(const Napi::CallbackInfo& args) {
  const Pid pid = IntAt(args, 0);
  bool lossless = false;
  const uint64_t start = args[1].As<Napi::BigInt>().Uint64Value(&lossless);
  if (pid <= 0 || !lossless) Check(args.Env(), {EINVAL, "open"});
  std::unique_ptr<Process> process;
  const Error error = OpenProcess(pid, start, process);
  if (error.code == ESRCH) return args.Env().Null();
  Check(args.Env(), error);
  return Napi::Number::New(args.Env(), HandlesOf(args).Add(pid, std::move(process)));
}

Napi::Value IsHeld(const Napi::CallbackInfo& args) {
  return Napi::Boolean::New(args.Env(), HandleOf(args).process->IsHeld());
}

Napi::Value Signal(const Napi::CallbackInfo& args) {
  return ToDelivery(args.Env(), HandleOf(args).process->Signal(IntAt(args, 1)));
}

Napi::Value SignalGroupOf(const Napi::CallbackInfo& args) {
  const Error error = HandleOf(args).process->SignalGroup(IntAt(args, 1));
  return error.code == ENOTSUP ? args.Env().Null() : ToDelivery(args.Env(), error);
}

Napi::Value SignalGroupById(const Napi::CallbackInfo& args) {
  return ToDelivery(args.Env(), SignalGroup(IntAt(args, 0), IntAt(args, 1)));
}

// Returns whether the process now has the mark. Throws only for a shortage, which a retry may cure.
Napi::Value Mark(const Napi::CallbackInfo& args) {
  const Error error = HandleOf(args).process->Mark(args[1].As<Napi::Number>().Int64Value());
  if (IsShortage(error)) Check(args.Env(), error);
  return Napi::Boolean::New(args.Env(), !error);
}

Napi::Value HasExited(const Napi::CallbackInfo& args) {
  bool exited = false;
  Check(args.Env(), HandleOf(args).process->HasExited(exited));
  return Napi::Boolean::New(args.Env(), exited);
}

Napi::Value SetFrozen(const Napi::CallbackInfo& args) {
  HandlesOf(args).SetFrozen(IdOf(args), IntAt(args, 1));
  return args.Env().Undefined();
}

Napi::Value Watch(const Napi::CallbackInfo& args) {
  const bool watched = HandlesOf(args).Watch(IdOf(args), args[1].As<Napi::Function>());
  return Napi::Boolean::New(args.Env(), watched);
}

Napi::Value Close(const Napi::CallbackInfo& args) {
  HandlesOf(args).Close(IdOf(args));
  return args.Env().Undefined();
}

Napi::Value DeliverExits(const Napi::CallbackInfo& args) {
  HandlesOf(args).DeliverExits(args[0].As<Napi::Number>().DoubleValue());
  return args.Env().Undefined();
}

}  // namespace

void ExportHandles(Napi::Object exports) {
  Export(exports, "open", Open);
  Export(exports, "isHeld", IsHeld);
  Export(exports, "signal", Signal);
  Export(exports, "signalGroupOf", SignalGroupOf);
  Export(exports, "signalGroup", SignalGroupById);
  Export(exports, "mark", Mark);
  Export(exports, "hasExited", HasExited);
  Export(exports, "setFrozen", SetFrozen);
  Export(exports, "watch", Watch);
  Export(exports, "close", Close);
  Export(exports, "deliverExits", DeliverExits);
}

}  // namespace proctable
