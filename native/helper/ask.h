#ifndef PROCTABLE_HELPER_ASK_H_
#define PROCTABLE_HELPER_ASK_H_

#include <cstddef>

#include "win32/console.h"

namespace proctable {

// Posts WM_CLOSE to the windows of those that are to end, and sends Ctrl-C to each console whose
// processes are all to end. This process must have no console.
void Ask(Addressee* members, size_t count);

}  // namespace proctable

#endif  // PROCTABLE_HELPER_ASK_H_
