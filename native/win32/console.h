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
  bool is_to_end = false;    // if not, its console is left alone
  bool was_reached = false;  // the helper's answer
};

// An event that is set until a helper has sent the process Ctrl-C. It lasts while anyone has it
// open, so kills that overlap, in whichever programs, send one Ctrl-C between them: a second often
// forces.
Handle OpenUnasked(const Addressee& member);

// Runs the helper, and waits for it up to `limit_ms`. What it has done by then stands.
Error RequestEnd(const std::wstring& helper, std::vector<Addressee>& members, DWORD limit_ms);

// Those on this process's console, itself included. None if it has no console.
std::vector<Pid> ListConsole();

// A process that was started in a new group, as by `detached`, ignores Ctrl-C, and so does all that
// it starts. Those that are started while this object lives do not, and this process still does.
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
