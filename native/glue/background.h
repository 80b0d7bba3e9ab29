// Work off the JavaScript thread. It does not go to libuv's pool, as Napi::AsyncWorker's does:
// libuv aborts the process if it cannot start the pool, and a fork bomb that has used up
// RLIMIT_NPROC is just when a program needs to read the table.
#ifndef PROCTABLE_GLUE_BACKGROUND_H_
#define PROCTABLE_GLUE_BACKGROUND_H_

#include <napi.h>

#include <functional>

namespace proctable {

// Runs on the JavaScript thread, and gives the promise its value. A Napi::Error rejects it.
using Finish = std::function<Napi::Value(Napi::Env)>;

// Returns a promise, and runs `work` on another thread, or at once if no thread can be started.
// `work` must not touch JavaScript: it returns the function that does.
Napi::Value RunInBackground(Napi::Env env, std::function<Finish()> work);

}  // namespace proctable

#endif  // PROCTABLE_GLUE_BACKGROUND_H_
