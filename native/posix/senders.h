#ifndef PROCTABLE_POSIX_SENDERS_H_
#define PROCTABLE_POSIX_SENDERS_H_

#include <cstdint>

namespace proctable {

// The kernel tells a handler who sent a signal, and Node does not pass that on. So we replace
// the runtime's handler with one that notes the sender and then calls it. A Worker gets no signals,
// so on any thread but the main one these functions do nothing and find nothing.

// An echo is a key that our parent has had too and has passed on, as npm does.
// src/core/interrupts.ts has these in the same order.
enum class Sender { kTerminal, kProgram, kEcho };

// To be called whenever the runtime may have set or removed its handler, which removes ours too.
// It never changes what a signal does.
void TraceSenders(int number, bool has_listener);

uint32_t CountSignals(int number, Sender sender);

// Who sent the last one. 0 for the kernel, for a process outside our namespace, and if unknown.
int32_t LastSender(int number);

// Whether another thread has taken a traced signal, and has yet to finish with it.
bool IsSignalOnItsWay();

}  // namespace proctable

#endif  // PROCTABLE_POSIX_SENDERS_H_
