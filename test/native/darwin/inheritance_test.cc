#include "posix/inheritance.h"

#include <unistd.h>

#include "support.h"

static void OpenPipeEnd(PipeEnd end) {
  Proc& self = procs.at(getpid());
  const int fd = self.descriptors.size();
  self.descriptors.push_back({fd, PROX_FDTYPE_PIPE});
  self.pipes[fd] = end;
}

TEST(TheDescriptorsOfAnEventLoopOrASystemLibraryAreNotInherited) {
  Fork(1, getpid()).descriptors.push_back({3, PROX_FDTYPE_KQUEUE});
  OpenPipeEnd({40, 50});
  OpenPipeEnd({50, 40});
  OpenPipeEnd({60, 70, true});  // 6 and 7 are a jobserver
  OpenPipeEnd({70, 60, true});
  OpenPipeEnd({80, 0});  // its writer has finished
  OpenPipeEnd({90, 91});
  OpenFile(getpid(), {"/tmp"});
  OpenFile(getpid(), {"/tmp", 0, 0, true});
  Hold(getpid(), {});
  Ints inherited;
  CHECK(!ListInheritedDescriptors(inherited));
  CHECK(inherited == Ints{6, 7, 8, 9, 10, 12});
}
