// What a thread waits for on Linux, by the system call in which it sleeps.
#ifndef PROCTABLE_KEEPER_BLOCKING_CALL_H_
#define PROCTABLE_KEEPER_BLOCKING_CALL_H_

#include <linux/net.h>
#include <sys/syscall.h>

#include <cstdio>
#include <set>
#include <string>

namespace proctable {

// The descriptors on which a process is waiting.
struct Waits {
  std::set<int> for_input;
  std::set<int> for_room;
  // It is waiting for room in these only if they are full: splice() may be waiting for input.
  std::set<int> if_full;
  bool may_await_any = false;   // we cannot see which descriptors it waits for
  bool has_event_loop = false;  // it uses poll(), select() or epoll
};

// Adds what one thread waits for. `state` is the text of /proc/PID/task/TID/syscall. The #ifdefs
// are there because each architecture has its own subset of a call's older and newer forms.
inline void NoteThread(const std::string& state, Waits& waits) {
  long call;
  unsigned long long arguments[3];
  if (sscanf(state.c_str(), "%ld %llx %llx %llx", &call, &arguments[0], &arguments[1],
             &arguments[2]) != 4) {
    waits.may_await_any |= state.empty();
    return;
  }
  switch (call) {
    case SYS_read:
    case SYS_readv:
      waits.for_input.insert(static_cast<int>(arguments[0]));
      return;
#ifdef __NR_send
    case __NR_send:
#endif
#ifdef __NR_sendfile64
    case __NR_sendfile64:
#endif
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendfile:
      waits.for_room.insert(static_cast<int>(arguments[0]));
      return;
#ifdef __NR_socketcall
    case __NR_socketcall:  // its descriptor is in the process's memory, not in a register
      waits.may_await_any |=
          arguments[0] == SYS_SEND || arguments[0] == SYS_SENDTO || arguments[0] == SYS_SENDMSG;
      return;
#endif
    case SYS_vmsplice:
      waits.if_full.insert(static_cast<int>(arguments[0]));
      return;
    case SYS_tee:
      waits.if_full.insert(static_cast<int>(arguments[1]));
      return;
    case SYS_splice:
      waits.if_full.insert(static_cast<int>(arguments[2]));
      return;
#ifdef __NR_poll
    case __NR_poll:
#endif
#ifdef __NR_ppoll_time64
    case __NR_ppoll_time64:
#endif
    case SYS_ppoll:
      arguments[0] = arguments[1];  // the count of descriptors, as in select()
      [[fallthrough]];
#ifdef __NR_select
    case __NR_select:
#endif
#ifdef __NR__newselect
    case __NR__newselect:
#endif
#ifdef __NR_pselect6_time64
    case __NR_pselect6_time64:
#endif
    case SYS_pselect6:
      waits.may_await_any = true;
      waits.has_event_loop |= arguments[0] > 0;  // with no descriptors the call is only a sleep
  }
}

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_BLOCKING_CALL_H_
