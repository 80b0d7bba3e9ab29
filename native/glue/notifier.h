#ifndef PROCTABLE_GLUE_NOTIFIER_H_
#define PROCTABLE_GLUE_NOTIFIER_H_

#include <napi.h>

namespace proctable {

// Lets a thread of ours wake the event loop. It must live as long as the addon: see InstanceOf().
class Notifier {
 public:
  // Its methods are called on the JavaScript thread.
  class Listener {
   public:
    // Follows one or more calls of Notify().
    virtual void OnNotify() = 0;
    // The program or Worker is ending. Once this returns, no thread may call Notify().
    virtual void OnTeardown() = 0;

   protected:
    ~Listener() = default;
  };

  // `name` is what async_hooks shows. At first it does not keep the event loop alive.
  Notifier(Napi::Env env, const char* name, Listener* listener);

  // May be called from any thread.
  void Notify();

  void KeepLoopAlive(bool keep);

 private:
  napi_env env_;
  napi_threadsafe_function function_ = nullptr;
};

}  // namespace proctable

#endif  // PROCTABLE_GLUE_NOTIFIER_H_
