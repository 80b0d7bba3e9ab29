// The owner's end of a keeper's socket. Node's streams can neither wait for an answer nor read one
// while a synchronous kill holds the thread.
#include "glue/exports.h"

#ifdef _WIN32

void proctable::ExportSockets(Napi::Object /*exports*/) {}

#else

#include <poll.h>

#include "glue/errors.h"
#include "posix/socket_pair.h"

namespace proctable {
namespace {

int FdOf(const Napi::CallbackInfo& args) { return args[0].As<Napi::Number>().Int32Value(); }

// Repeats `call` for as long as it would block.
template <typename Call>
ssize_t WhenReady(int fd, short event, Call call) {
  for (;;) {
    const ssize_t result = RetryOnEintr(call);
    if (result >= 0 || errno != EAGAIN) return result;
    pollfd request{fd, event, 0};
    poll(&request, 1, -1);
  }
}

Napi::Value SocketPair(const Napi::CallbackInfo& args) {
  Fd one, other;
  Check(args.Env(), OpenSocketPair(one, other));
  auto ends = Napi::Array::New(args.Env(), 2);
  ends.Set(0u, one.get());
  ends.Set(1u, other.get());
  one.Release();
  other.Release();
  return ends;
}

Napi::Value SendAll(const Napi::CallbackInfo& args) {
  const int fd = FdOf(args);
  const std::string text = args[1].As<Napi::String>();
  for (size_t sent = 0; sent < text.size();) {
    const ssize_t size =
        WhenReady(fd, POLLOUT, [&] { return write(fd, &text[sent], text.size() - sent); });
    if (size < 0) break;  // the peer has died, which the next read shows
    sent += static_cast<size_t>(size);
  }
  return args.Env().Undefined();
}

Napi::Value Receive(const Napi::CallbackInfo& args) {
  const int fd = FdOf(args);
  char bytes[64];
  const auto take = [&] { return recv(fd, bytes, sizeof bytes, MSG_DONTWAIT); };
  const ssize_t size = args[1].ToBoolean() ? WhenReady(fd, POLLIN, take) : RetryOnEintr(take);
  if (size < 0 && errno == EAGAIN) return args.Env().Undefined();
  if (size <= 0) return args.Env().Null();
  return Napi::Buffer<char>::Copy(args.Env(), bytes, static_cast<size_t>(size));
}

}  // namespace

void ExportSockets(Napi::Object exports) {
  Export(exports, "socketPair", SocketPair);
  Export(exports, "sendAll", SendAll);
  Export(exports, "receive", Receive);
}

}  // namespace proctable

#endif
