#ifndef PROCTABLE_TEST_WIN32_CHILD_H_
#define PROCTABLE_TEST_WIN32_CHILD_H_

#include <memory>

#include "backend.h"
#include "win32/win32.h"

// Another copy of this program, which idles for a minute at most.
class Child {
 public:
  // `rights` is all that anybody else who opens it will be granted.
  explicit Child(DWORD rights = PROCESS_ALL_ACCESS);
  ~Child() { End(); }

  // What the copy runs.
  static int Main();

  // Terminates it and waits. Its PID stays reserved while this object lives.
  void End(UINT exit_code = 0);
  bool ExitsWithin(DWORD ms) const { return WaitForSingleObject(handle(), ms) == WAIT_OBJECT_0; }
  std::unique_ptr<proctable::Process> Open() const;

  HANDLE handle() const { return handle_.get(); }
  proctable::Pid pid = 0;
  uint64_t start = 0;

 private:
  proctable::Handle handle_;
};

#endif  // PROCTABLE_TEST_WIN32_CHILD_H_
