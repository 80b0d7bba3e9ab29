// The owner's end of a keeper's socket. Node's streams can neither wait for an answer nor read one
// while a synchronous kill holds the thread.
#include "glue/exports.h"

#ifdef _WIN32

void proctable::ExportSockets(Napi::Object /*exports*/) {}

#else

#include <poll.h>
#include <sys/stat.h>

#include <algorithm>

#include "glue/errors.h"
#include "glue/instance.h"
#include "glue/notifier.h"
#include "glue/reception.h"
#include "posix/inspect.h"
#include "posix/socket_pair.h"

namespace proctable {
namespace {

// Sockets that JavaScript has been given, and has yet to put in the care of a stream. A Worker can
// be terminated between any two of its statements, and then these are closed with it.
class Loans {
 public:
  explicit Loans(Napi::Env /*env*/) {}

  // Runs after Node has closed its streams.
  ~Loans() {
    // If a stream did take one, it has closed it by now, and the number may be another file's.
    for (const auto& [fd, inode] : inodes_) {
      if (InodeOf(fd) == inode) close(fd);
    }
  }

  int Lend(Fd& socket) {
    inodes_[socket.get()] = InodeOf(socket.get());
    return socket.Release();
  }

  void Settle(int fd) { inodes_.erase(fd); }

 private:
  static uint64_t InodeOf(int fd) {
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
  }

  std::map<int, uint64_t> inodes_;
};

Napi::Value SocketPair(const Napi::CallbackInfo& args) {
  Loans& loans = InstanceOf<Loans>(args.Env());
  Fd one, other;
  Check(args.Env(), OpenSocketPair(one, other));
  auto ends = Napi::Array::New(args.Env(), 2);
  ends.Set(0u, loans.Lend(one));
  ends.Set(1u, loans.Lend(other));
  return ends;
}

Napi::Value SettleLoan(const Napi::CallbackInfo& args) {
  InstanceOf<Loans>(args.Env()).Settle(IntAt(args, 0));
  return args.Env().Undefined();
}

// A failure means that the peer has died, which the next read shows.
Napi::Value Send(const Napi::CallbackInfo& args) {
  const int fd = IntAt(args, 0);
  const auto bytes = args[1].As<Napi::Buffer<char> >();
  for (size_t sent = 0; sent < bytes.Length();) {
    const ssize_t size =
        RetryOnEintr([&] { return write(fd, bytes.Data() + sent, bytes.Length() - sent); });
    pollfd room{fd, POLLOUT, 0};
    if (size < 0 && (errno != EAGAIN || poll(&room, 1, IntAt(args, 2)) == 0)) break;
    sent += static_cast<size_t>(std::max<ssize_t>(size, 0));
  }
  return args.Env().Undefined();
}

Napi::Value Receive(const Napi::CallbackInfo& args) {
  const int fd = IntAt(args, 0);
  char bytes[256];
  if (pollfd request{fd, POLLIN, 0}; IntAt(args, 1) > 0) poll(&request, 1, IntAt(args, 1));
  const ssize_t size = recv(fd, bytes, sizeof bytes, MSG_DONTWAIT);
  if (size < 0 && errno == EAGAIN) return args.Env().Undefined();
  if (size <= 0) return args.Env().Null();
  return Napi::Buffer<char>::Copy(args.Env(), bytes, static_cast<size_t>(size));
}

Napi::Value Ignores(const Napi::CallbackInfo& args) {
  return Napi::Boolean::New(args.Env(), IgnoresSignal(IntAt(args, 0), IntAt(args, 1)));
}

// Each copy of our JavaScript may have a Reception open, and knows it by number.
class Receptions final : Notifier::Listener {
 public:
  explicit Receptions(Napi::Env env) : env_(env), notifier_(env, "proctable.contain", this) {}

  int Open(const std::string& address, const Napi::Function& listener) {
    auto reception = std::make_unique<Reception>([this] { notifier_.Notify(); });
    Check(env_, reception->Open(address));
    open_.emplace(++last_id_, Entry{std::move(reception), Napi::Persistent(listener)});
    return last_id_;
  }

  Reception& Get(int id) {
    const auto found = open_.find(id);
    if (found == open_.end()) throw ToJs(env_, {EBADF, "accept"});
    return *found->second.reception;
  }

  void Close(int id) { open_.erase(id); }

 private:
  struct Entry {
    std::unique_ptr<Reception> reception;
    Napi::FunctionReference listener;
  };

  // A listener may open and close receptions. It is not called through the C++ wrapper, which would
  // throw while a Worker is being terminated.
  void OnNotify() override {
    for (auto next = open_.begin(); next != open_.end();) {
      const int id = next->first;
      const napi_value listener = next->second.listener.Value();
      napi_call_function(env_, listener, listener, 0, nullptr, nullptr);
      next = open_.upper_bound(id);
    }
  }

  void OnTeardown() override { open_.clear(); }

  Napi::Env env_;
  Notifier notifier_;
  std::map<int, Entry> open_;
  int last_id_ = 0;
};

Reception& ReceptionOf(const Napi::CallbackInfo& args) {
  return InstanceOf<Receptions>(args.Env()).Get(IntAt(args, 0));
}

Napi::Value OpenReception(const Napi::CallbackInfo& args) {
  Receptions& receptions = InstanceOf<Receptions>(args.Env());
  const int id = receptions.Open(args[0].As<Napi::String>(), args[1].As<Napi::Function>());
  return Napi::Number::New(args.Env(), id);
}

Napi::Value CloseReception(const Napi::CallbackInfo& args) {
  InstanceOf<Receptions>(args.Env()).Close(IntAt(args, 0));
  return args.Env().Undefined();
}

Ticket TicketOf(const Napi::CallbackInfo& args) { return args[1].As<Napi::Number>().Uint32Value(); }

Napi::Value Offer(const Napi::CallbackInfo& args) {
  const auto request = args[2].As<Napi::Buffer<char> >();
  ReceptionOf(args).Offer(TicketOf(args), std::string(request.Data(), request.Length()));
  return args.Env().Undefined();
}

Napi::Value ListArrivals(const Napi::CallbackInfo& args) {
  const std::vector<Ticket> tickets = ReceptionOf(args).Arrivals();
  auto result = Napi::Uint32Array::New(args.Env(), tickets.size());
  std::copy(tickets.begin(), tickets.end(), result.Data());
  return result;
}

Napi::Value CloseTicket(const Napi::CallbackInfo& args) {
  Loans& loans = InstanceOf<Loans>(args.Env());
  Fd socket = ReceptionOf(args).Close(TicketOf(args));
  if (!socket) return args.Env().Null();
  return Napi::Number::New(args.Env(), loans.Lend(socket));
}

}  // namespace

void ExportSockets(Napi::Object exports) {
  Export(exports, "socketPair", SocketPair);
  Export(exports, "settleLoan", SettleLoan);
  Export(exports, "send", Send);
  Export(exports, "receive", Receive);
  Export(exports, "ignoresSignal", Ignores);
  Export(exports, "openReception", OpenReception);
  Export(exports, "closeReception", CloseReception);
  Export(exports, "offerTicket", Offer);
  Export(exports, "listArrivals", ListArrivals);
  Export(exports, "closeTicket", CloseTicket);
}

}  // namespace proctable

#endif
