#include "glue/notifier.h"

#include <new>

namespace proctable {
namespace {

void Dispatch(napi_env env, napi_value /*function*/, void* listener, void* /*data*/) {
  if (env == nullptr) return;  // Node is emptying the queue of an environment that has ended
  try {
    const Napi::HandleScope scope(env);
    static_cast<Notifier::Listener*>(listener)->OnNotify();
  } catch (const Napi::Error&) {
    // The Worker is being terminated, and can run no more JavaScript.
  } catch (const std::bad_alloc&) {
    // There is no caller to tell. The next notification finds the work that was left.
  }
}

void TearDown(void* listener) { static_cast<Notifier::Listener*>(listener)->OnTeardown(); }

}  // namespace

Notifier::Notifier(Napi::Env env, const char* name, Listener* listener) : env_(env) {
  const napi_status status =
      napi_create_threadsafe_function(env, nullptr, nullptr, Napi::String::New(env, name), 0, 1,
                                      nullptr, nullptr, listener, Dispatch, &function_);
  if (status != napi_ok) throw Napi::Error::New(env);
  KeepLoopAlive(false);
  // Clean-up hooks run in reverse order. This one is added after the thread-safe function's own, so
  // the listener ends its threads before the function that they call is freed.
  napi_add_env_cleanup_hook(env, TearDown, listener);
}

void Notifier::Notify() {
  napi_call_threadsafe_function(function_, nullptr, napi_tsfn_nonblocking);
}

void Notifier::KeepLoopAlive(bool keep) {
  (keep ? napi_ref_threadsafe_function : napi_unref_threadsafe_function)(env_, function_);
}

}  // namespace proctable
