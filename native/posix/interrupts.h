#ifndef PROCTABLE_POSIX_INTERRUPTS_H_
#define PROCTABLE_POSIX_INTERRUPTS_H_

namespace proctable {

// While one of these exists, on any thread, a signal that would end or stop the program is put off.
// It is raised again when the last of them is destroyed. A signal for which the program has a
// listener ends nothing, and is left alone.
class InterruptHold {
 public:
  InterruptHold();
  ~InterruptHold();
  InterruptHold(const InterruptHold&) = delete;
  InterruptHold& operator=(const InterruptHold&) = delete;
};

}  // namespace proctable

#endif  // PROCTABLE_POSIX_INTERRUPTS_H_
