// Consoles, and the request to end that the addon hands to native/helper.
#ifndef PROCTABLE_WIN32_CONSOLE_H_
#define PROCTABLE_WIN32_CONSOLE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "win32/win32.h"

namespace proctable {

// A member of the tree. An array of these lies in memory that the helper shares. Those at its end
// whose `pid` is 0 are room for the newborns that the helper finds.
struct Addressee {
  uint64_t start = 0;
  Pid pid = 0;
  bool is_to_end = false;    // false for a spared member, whose console gets no Ctrl-C
  bool was_reached = false;  // the helper's answer
};

// Opens a named event for this process, which is set until a helper has sent it Ctrl-C. The event
// lasts while any program has it open. So overlapping kills send only one Ctrl-C between them,
// which matters because many programs take a second one as an order to exit without cleaning up.
Handle OpenUnasked(const Addressee& member);

// Runs the helper, and waits for it up to `limit_ms`. If it takes longer it is terminated, and
// `members` has the answers that it had written by then.
Error RequestEnd(const std::wstring& helper, std::vector<Addressee>& members, DWORD limit_ms);

// The processes on this process's console, itself included. None if it has no console.
std::vector<Pid> ListConsole();

// A process that was started in a new group, as by `detached`, ignores Ctrl-C, and so does all that
// it starts. While this object exists, the children that we start do not inherit that, although
// this process itself goes on ignoring Ctrl-C.
class HearingChildren {
 public:
  HearingChildren();
  ~HearingChildren();
  HearingChildren(const HearingChildren&) = delete;
  HearingChildren& operator=(const HearingChildren&) = delete;

 private:
  bool was_ignoring_ = false;
};

}  // namespace proctable

#endif  // PROCTABLE_WIN32_CONSOLE_H_
