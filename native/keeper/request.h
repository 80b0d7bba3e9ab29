#ifndef PROCTABLE_KEEPER_REQUEST_H_
#define PROCTABLE_KEEPER_REQUEST_H_

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "keeper/clock.h"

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
  std::vector<int> own_outputs;   // of stdout and stderr, those that were made for it alone
  std::vector<int> non_blocking;  // descriptors that are to get O_NONBLOCK back
};

// When and how to kill the tree if the owner does not. The times may be infinite.
struct KillPlan {
  int polite_signal = SIGTERM;
  double timeout_ms = kNever;
  double ask_ms = 0;  // how long the owner may wait before its polite signal
  double grace_ms = 0;
  double confirm_ms = 0;
  std::optional<double> linger_ms;  // for busy leftovers; none if all leftovers may run on
  bool may_force = true;
  bool may_spare = false;  // the owner's `spare` must see a member before it is killed
};

struct Request {
  Command command;
  KillPlan plan;
};

// False if the stream ends first, or holds no request.
bool ReadRequest(int socket, Command& command, KillPlan& plan);

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_REQUEST_H_
