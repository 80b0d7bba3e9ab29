#ifndef PROCTABLE_LINUX_HASH_H_
#define PROCTABLE_LINUX_HASH_H_

#include <cstdint>
#include <string_view>

namespace proctable {

// FNV-1a. Unlike std::hash it has 64 bits on every CPU. Marks are made with it, so it must never
// change.
constexpr uint64_t Hash(std::string_view text) {
  uint64_t value = 0xcbf29ce484222325;
  for (const unsigned char byte : text) value = (value ^ byte) * 0x100000001b3;
  return value;
}
static_assert(Hash("foobar") == 0x85944171f73967e8);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_HASH_H_
