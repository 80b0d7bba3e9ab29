#include "backend.h"

namespace proctable {

// An orphan gets no new parent, and a process that has exited needs no reaping.
Adoption* GetAdoption() { return nullptr; }

}  // namespace proctable
