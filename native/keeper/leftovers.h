#ifndef PROCTABLE_KEEPER_LEFTOVERS_H_
#define PROCTABLE_KEEPER_LEFTOVERS_H_

#include <array>
#include <set>
#include <vector>

#include "backend.h"
#include "posix/inspect.h"

namespace proctable {

// The stdin, stdout and stderr that the command was given.
using Stdio = std::array<Stream, 3>;

Stdio ReadOwnStdio();

// Whether a member that lives on after `signal` went to `group` must be running its handler.
bool IsCleaningUp(const Row& member, Pid group, int signal);

struct Sorting {
  std::set<Pid> busy;
  // False while one of the others is running: a shell that has just forked `tee` has not yet given
  // it its pipe.
  bool is_settled = true;
};

// Tells the leftovers that have work to finish from those that would only go on idling. The busy
// ones pass on output, or may for all we can see, or clean up after a Ctrl-C that reached
// `interrupted_group`. At the `is_last_look` so are those that are still computing.
Sorting SortLeftovers(const std::vector<Row>& parents_first, const Stdio& stdio,
                      Pid interrupted_group, bool is_last_look);

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_LEFTOVERS_H_
