#ifndef PROCTABLE_KEEPER_REQUEST_H_
#define PROCTABLE_KEEPER_REQUEST_H_

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

namespace proctable {

// Where the command goes among groups and sessions.
enum class Place {
  kOurGroup,
  kOwnGroup,  // and to the terminal's foreground, if our group is there
  kOwnSession,
};

struct Command {
  std::string file;
  std::vector<std::string> arguments;
  std::optional<std::vector<std::string>> environment;
  std::string cwd;
  std::optional<uid_t> uid;
  std::optional<gid_t> gid;
  Place place = Place::kOurGroup;
};

// How to kill the tree when the owner has died. The times may be infinite.
struct KillPlan {
  int polite_signal = SIGTERM;
  double grace_ms = 0;
  double confirm_ms = 0;
  double linger_ms = 0;  // for busy leftovers, counted from the command's end
  bool may_force = true;
};

struct Request {
  Command command;
  KillPlan plan;
};

// False if the stream ends first, or holds no request.
bool ReadRequest(int socket, Command& command, KillPlan& plan);

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_REQUEST_H_
