// test/package/emulated.test.mjs builds this for each CPU. The numbers are spelt out, so that a
// name which the headers lack cannot drop out of the code and the test alike.
#include "keeper/blocking_call.h"

#include <vector>

#include "../harness.h"

using namespace proctable;

namespace {

struct Calls {
  std::vector<int> writes;   // write, writev, sendto, sendmsg, sendfile; send, sendfile64
  std::vector<int> polls;    // ppoll; poll, ppoll_time64
  std::vector<int> selects;  // pselect6; _newselect or select, pselect6_time64
};

#if defined(__aarch64__)
const Calls kCalls = {{64, 66, 206, 211, 71}, {73}, {72}};
#elif defined(__arm__)
const Calls kCalls = {{4, 146, 290, 296, 187, 289, 239}, {336, 168, 414}, {335, 142, 413}};
#elif defined(__powerpc64__)
const Calls kCalls = {{4, 146, 335, 341, 186, 334}, {281, 167}, {280, 142}};
#elif defined(__s390x__)
const Calls kCalls = {{4, 146, 369, 370, 187}, {302, 168}, {301, 142}};
#endif

Waits WaitsIn(int call, const char* arguments) {
  Waits waits;
  NoteThread(std::to_string(call) + ' ' + arguments + " 0x0 0x0 0x0 0x7ffc0000 0x10000\n", waits);
  return waits;
}

}  // namespace

TEST(AWriteWaitsForRoomInItsDescriptor) {
  for (const int call : kCalls.writes) {
    CHECK(WaitsIn(call, "0x5 0xbe801000 0x1000").for_room == std::set<int>{5});
  }
}

TEST(APollWaitsForEventsUnlessItHasNoDescriptors) {
  for (const int call : kCalls.polls) {
    CHECK(WaitsIn(call, "0xbe801000 0x2 0x0").has_event_loop);
    const Waits sleep = WaitsIn(call, "0xbe801000 0x0 0x64");
    CHECK(sleep.may_await_any && !sleep.has_event_loop);
  }
}

TEST(ASelectWaitsForEventsUnlessItHasNoDescriptors) {
  for (const int call : kCalls.selects) {
    CHECK(WaitsIn(call, "0x2 0x0 0xbe801000").has_event_loop);
    const Waits sleep = WaitsIn(call, "0x0 0xbe801000 0x0");
    CHECK(sleep.may_await_any && !sleep.has_event_loop);
  }
}

#if defined(__powerpc64__) || defined(__s390x__)
TEST(ASendThroughSocketcallMayWaitForRoomAnywhere) {
  constexpr int kSocketcall = 102;
  for (const char* send : {"0x9 0x1000 0x0", "0xb 0x1000 0x0", "0x10 0x1000 0x0"}) {
    CHECK(WaitsIn(kSocketcall, send).may_await_any);
  }
  CHECK(!WaitsIn(kSocketcall, "0xa 0x1000 0x0").may_await_any);  // recv
}
#endif

int main() { return harness::RunTests(harness::Passes); }
