#ifndef PROCTABLE_GLUE_ERRORS_H_
#define PROCTABLE_GLUE_ERRORS_H_

#include <napi.h>

#include <new>

#include "backend.h"

namespace proctable {

constexpr Error kOutOfMemory{ENOMEM, "malloc"};

// src/system/native.ts turns this into a ProcessTableError.
inline Napi::Error ToJs(Napi::Env env, const Error& error) {
  Napi::Error exception = Napi::Error::New(env, error.detail);
  exception.Set("errno", Napi::Number::New(env, error.code));
  exception.Set("syscall", error.syscall);
  return exception;
}

inline void Check(Napi::Env env, const Error& error) {
  if (error) throw ToJs(env, error);
}

// Exports `body` as a function that throws, rather than aborts, when memory runs out.
template <typename Body>
void Export(Napi::Object exports, const char* name, Body body) {
  const auto guarded = [body](const Napi::CallbackInfo& args) -> Napi::Value {
    try {
      return body(args);
    } catch (const std::bad_alloc&) {
      throw ToJs(args.Env(), kOutOfMemory);
    }
  };
  exports.Set(name, Napi::Function::New(exports.Env(), guarded, name));
}

}  // namespace proctable

#endif  // PROCTABLE_GLUE_ERRORS_H_
