#ifndef PROCTABLE_TEST_WIN32_REPLY_H_
#define PROCTABLE_TEST_WIN32_REPLY_H_

#include <string>
#include <vector>

#include "win32/parse.h"

struct Entry {
  proctable::Pid pid;
  proctable::Pid ppid;
  uint64_t start;
  std::u16string name;
  std::vector<proctable::NtThread> threads;
};

inline proctable::NtThread Thread(uint32_t state, uint32_t wait_reason = 0) {
  return {{}, {}, {}, state, wait_reason};
}

// A SystemProcessInformation reply, as the kernel would write it at `address`.
inline std::string Reply(const std::vector<Entry>& entries, uintptr_t address) {
  std::string reply;
  for (const Entry& entry : entries) {
    const size_t thread_bytes = entry.threads.size() * sizeof(proctable::NtThread);
    const auto name_bytes = static_cast<uint16_t>(2 * entry.name.size());
    proctable::NtProcess head{};
    const size_t name_offset = sizeof head + thread_bytes;
    if (&entry != &entries.back()) head.next_offset = name_offset + name_bytes;
    if (name_bytes != 0) head.name = {name_bytes, name_bytes, address + reply.size() + name_offset};
    head.threads = entry.threads.size();
    head.create_time = entry.start;
    head.pid = entry.pid;
    head.ppid = entry.ppid;
    reply.append(reinterpret_cast<const char*>(&head), sizeof head);
    reply.append(reinterpret_cast<const char*>(entry.threads.data()), thread_bytes);
    reply.append(reinterpret_cast<const char*>(entry.name.data()), name_bytes);
  }
  return reply;
}

#endif  // PROCTABLE_TEST_WIN32_REPLY_H_
