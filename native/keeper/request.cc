#include "keeper/request.h"

#include <cstdlib>
#include <cstring>

#include "keeper/protocol.h"
#include "posix/fd.h"

namespace proctable {
namespace {

// The owner sends nothing after the request until it has an answer, so this cannot read past its
// end.
bool ReadFields(int socket, std::string& text) {
  while (text.size() < 2 || text.back() != '\0' || text[text.size() - 2] != '\0') {
    char chunk[4096];
    const ssize_t size = RetryOnEintr([&] { return read(socket, chunk, sizeof chunk); });
    if (size <= 0) return false;
    text.append(chunk, static_cast<size_t>(size));
  }
  return true;
}

bool Apply(Field field, const char* text, Command& command, KillPlan& plan) {
  // clang-format off
  switch (field) {
    case Field::kFile: command.file = text; return true;
    case Field::kArgument: command.arguments.emplace_back(text); return true;
    case Field::kOwnEnvironment: command.environment.emplace(); return true;
    case Field::kVariable:
      if (command.environment) command.environment->emplace_back(text);
      return command.environment.has_value();
    case Field::kCwd: command.cwd = text; return true;
    case Field::kUid: command.uid = static_cast<uid_t>(atoll(text)); return true;
    case Field::kGid: command.gid = static_cast<gid_t>(atoll(text)); return true;
    case Field::kDetached: command.place = Place::kOwnSession; return true;
    case Field::kOwnOutput: command.own_outputs.push_back(atoi(text)); return true;
    case Field::kNonBlocking: command.non_blocking.push_back(atoi(text)); return true;
    case Field::kPoliteSignal: plan.polite_signal = atoi(text); return true;
    case Field::kTimeoutMs: plan.timeout_ms = atof(text); return true;
    case Field::kAskMs: plan.ask_ms = atof(text); return true;
    case Field::kGraceMs: plan.grace_ms = atof(text); return true;
    case Field::kConfirmMs: plan.confirm_ms = atof(text); return true;
    case Field::kLingerMs: plan.linger_ms = atof(text); return true;
    case Field::kNeverForce: plan.may_force = false; return true;
    case Field::kMaySpare: plan.may_spare = true; return true;
  }
  // clang-format on
  return false;
}

}  // namespace

bool ReadRequest(int socket, Command& command, KillPlan& plan) {
  std::string text;
  if (!ReadFields(socket, text)) return false;
  for (const char* field = text.c_str(); *field; field += strlen(field) + 1) {
    if (!Apply(static_cast<Field>(*field), field + 1, command, plan)) return false;
  }
  return !command.arguments.empty();
}

}  // namespace proctable
