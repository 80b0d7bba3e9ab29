#ifndef PROCTABLE_POSIX_SENDERS_H_
#define PROCTABLE_POSIX_SENDERS_H_

#include <cstdint>

namespace proctable {

// The kernel tells a handler who sent a signal, and Node does not pass that on. So a handler of
// ours stands before the runtime's, counts, and calls it. A Worker gets no signals, so on any
// thread but the main one these functions do nothing and find nothing.

// src/core/interrupts.ts has these in the same order.
enum class Sender { kTerminal, kProgram, kEcho };

// To be called whenever the runtime may have set or removed its handler, which removes ours too.
// It never changes what a signal does.
void TraceSenders(int number, bool has_listener);

uint32_t CountSignals(int number, Sender sender);

// Whether another thread has taken a traced signal, and has yet to finish with it.
bool IsSignalOnItsWay();

}  // namespace proctable

#endif  // PROCTABLE_POSIX_SENDERS_H_
