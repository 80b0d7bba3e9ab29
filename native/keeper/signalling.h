// The signals that the keeper gets, and those that it sends.
#ifndef PROCTABLE_KEEPER_SIGNALLING_H_
#define PROCTABLE_KEEPER_SIGNALLING_H_

#include <initializer_list>
#include <vector>

#include "backend.h"

namespace proctable {

// Blocks every signal. AwaitNews() and ReceivedAt() unblock them briefly, and the handler only
// notes the time of arrival.
void TakeOverSignals();

// Waits for a signal, for one of the descriptors, which may be -1, or until `deadline`.
void AwaitNews(std::initializer_list<int> descriptors, double deadline);

// When we last got this signal, or minus infinity. The caller may reset it.
double& ReceivedAt(int signal);

// In the functions below, `rows` holds live members, parents first. They are signalled in that
// order where possible, because a shell that outlives its child even for a moment starts its next
// command.

// Sends `signal`, and continues the members that are stopped so that they can act on it.
void SignalPolitely(const std::vector<Row>& rows, int signal);

// Keeps each member from forking. It uses SIGSTOP if we are no subreaper, so that a new child could
// get out of sight, and no process outside the tree would notice the stop. Otherwise it uses
// SIGKILL.
void StopOrKill(const std::vector<Row>& rows, bool adopts_orphans);

void KillAll(std::vector<Row> rows, bool adopts_orphans);

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_SIGNALLING_H_
