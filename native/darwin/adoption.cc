#include "backend.h"

namespace proctable {

// Every orphan goes to launchd.
Adoption* GetAdoption() { return nullptr; }

}  // namespace proctable
