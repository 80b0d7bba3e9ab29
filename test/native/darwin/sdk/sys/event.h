#pragma once
#include <cstdint>
#include <ctime>

enum { EVFILT_PROC = -5, EVFILT_USER = -10 };
enum { EV_ADD = 1, EV_DELETE = 2, EV_ONESHOT = 0x10, EV_CLEAR = 0x20 };
enum : uint32_t { NOTE_TRIGGER = 0x01000000, NOTE_EXITSTATUS = 0x04000000, NOTE_EXIT = 0x80000000 };

struct kevent {
  uintptr_t ident;
  int16_t filter;
  uint16_t flags;
  uint32_t fflags;
  intptr_t data;
  void* udata;
};

#define EV_SET(event, ...) (*(event) = {__VA_ARGS__})

int kqueue();
int kevent(int queue, const struct kevent* changes, int change_count, struct kevent* events,
           int capacity, const timespec* timeout);
