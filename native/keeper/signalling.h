// The signals that the keeper gets, and those that it sends.
#ifndef PROCTABLE_KEEPER_SIGNALLING_H_
#define PROCTABLE_KEEPER_SIGNALLING_H_

#include <initializer_list>
#include <vector>

#include "backend.h"

namespace proctable {

// Blocks every signal. They are let in only by the next two functions, and only to be noted.
void TakeOverSignals();

// Waits for a signal, for one of the descriptors, which may be -1, or until `deadline`.
void AwaitNews(std::initializer_list<int> descriptors, double deadline);

// When we last got this signal, or minus infinity. The caller may reset it.
double& ReceivedAt(int signal);

// Every `rows` holds live members, parents first: a shell that outlives its child for a moment goes
// on to its next command.

// Also continues those that are stopped.
void SignalPolitely(const std::vector<Row>& rows, int signal);

// Keeps each from forking: by SIGSTOP where a child could otherwise get out of sight, and nobody
// outside the tree can notice, and else by SIGKILL.
void StopOrKill(const std::vector<Row>& rows, bool adopts_orphans);

void KillAll(std::vector<Row> rows, bool adopts_orphans);

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_SIGNALLING_H_
