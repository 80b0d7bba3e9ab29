#include "glue/exports.h"

#ifndef _WIN32

void proctable::ExportConsoles(Napi::Object /*exports*/) {}

#else

#include "glue/errors.h"
#include "win32/console.h"

namespace proctable {
namespace {

constexpr size_t kMostNewborns = 256;

using Events = std::vector<Handle>;

Napi::Value Request(const Napi::CallbackInfo& args) {
  const std::u16string helper = args[0].As<Napi::String>().Utf16Value();
  const std::vector<Pid> pids = ToInts(args[1]);
  const auto starts = args[2].As<Napi::BigUint64Array>();
  const auto doomed = static_cast<size_t>(IntAt(args, 3));
  std::vector<Addressee> members;
  for (size_t i = 0; i < pids.size(); i++) members.push_back({starts[i], pids[i], i < doomed});
  auto events = std::make_unique<Events>();
  for (size_t i = 0; i < doomed; i++) events->push_back(OpenUnasked(members[i]));
  if (args[4].ToBoolean()) members.resize(members.size() + kMostNewborns);
  const auto limit_ms = static_cast<DWORD>(IntAt(args, 5));
  Check(args.Env(), RequestEnd({helper.begin(), helper.end()}, members, limit_ms));
  std::vector<Pid> reached;
  for (const Addressee& member : members) {
    if (member.was_reached) reached.push_back(member.pid);
  }
  auto answer = Napi::Array::New(args.Env(), 2);
  answer.Set(0u, ToInt32Array(args.Env(), reached));
  answer.Set(1u, Napi::External<Events>::New(args.Env(), events.release(),
                                             [](Napi::Env, Events* owned) { delete owned; }));
  return answer;
}

Napi::Value CloseRequest(const Napi::CallbackInfo& args) {
  args[0].As<Napi::External<Events> >().Data()->clear();
  return args.Env().Undefined();
}

Napi::Value List(const Napi::CallbackInfo& args) { return ToInt32Array(args.Env(), ListConsole()); }

Napi::Value WithHearingChildren(const Napi::CallbackInfo& args) {
  const HearingChildren scope;
  return args[0].As<Napi::Function>().Call({});
}

}  // namespace

void ExportConsoles(Napi::Object exports) {
  Export(exports, "requestEnd", Request);
  Export(exports, "closeRequest", CloseRequest);
  Export(exports, "listConsole", List);
  Export(exports, "withHearingChildren", WithHearingChildren);
}

}  // namespace proctable

#endif
