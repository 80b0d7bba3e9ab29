// What `proctable run` needs in order to stand between a caller and a command unnoticed.
#include "glue/exports.h"

#ifdef _WIN32

void proctable::ExportInheritance(Napi::Object /*exports*/) {}

#else

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "glue/errors.h"
#include "posix/inheritance.h"

extern "C" char** environ;

namespace proctable {
namespace {

Napi::Value ToBytes(Napi::Env env, const std::string& text) {
  return Napi::Buffer<char>::Copy(env, text.data(), text.size());
}

Napi::Value InheritedDescriptors(const Napi::CallbackInfo& args) {
  std::vector<int> descriptors;
  Check(args.Env(), ListInheritedDescriptors(descriptors));
  const bool may_be_marked = args[0].As<Napi::Boolean>().Value();
  const long too_high = sysconf(_SC_OPEN_MAX) / 2;
  const auto is_left_out = [&](int fd) {
    // To hand one on, libuv needs free numbers above it. One so near the limit is not
    // close-on-exec, so on Linux it reaches the command by itself.
    if (too_high > 0 && fd >= too_high) return true;
    return !may_be_marked && (fcntl(fd, F_GETFD) & FD_CLOEXEC);
  };
  descriptors.erase(std::remove_if(descriptors.begin(), descriptors.end(), is_left_out),
                    descriptors.end());
  return ToInt32Array(args.Env(), descriptors);
}

Napi::Value IsNonBlocking(const Napi::CallbackInfo& args) {
  const int flags = fcntl(IntAt(args, 0), F_GETFL);
  return Napi::Boolean::New(args.Env(), flags >= 0 && (flags & O_NONBLOCK));
}

Napi::Value OwnArguments(const Napi::CallbackInfo& args) {
  Table table;
  Check(args.Env(), ReadTable({Scope::kPids, {getpid()}, kArgv}, table));
  return ToBytes(args.Env(), table.rows.empty() ? "" : table.rows.front().argv);
}

Napi::Value OwnEnvironment(const Napi::CallbackInfo& args) {
  std::string block = ReadFirstEnvironment();
  if (block.empty()) {
    for (char** entry = environ; *entry; entry++) block.append(*entry).push_back('\0');
  }
  return ToBytes(args.Env(), block);
}

// It leaves no core of Node, which would overwrite that of the command.
Napi::Value DieOf(const Napi::CallbackInfo& args) {
  const rlimit none{0, 0};
  setrlimit(RLIMIT_CORE, &none);
#ifdef __linux__
  prctl(PR_SET_DUMPABLE, 0);  // the limit does not hold for a core that is piped to a program
#endif
  signal(IntAt(args, 0), SIG_DFL);
  raise(IntAt(args, 0));
  return args.Env().Undefined();
}

}  // namespace

void ExportInheritance(Napi::Object exports) {
  Export(exports, "inheritedDescriptors", InheritedDescriptors);
  Export(exports, "isNonBlocking", IsNonBlocking);
  Export(exports, "ownArguments", OwnArguments);
  Export(exports, "ownEnvironment", OwnEnvironment);
  Export(exports, "dieOf", DieOf);
}

}  // namespace proctable

#endif
