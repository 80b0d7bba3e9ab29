#include "win32/parse.h"

#include <algorithm>
#include <cstring>

#include "check.h"
#include "reply.h"

using namespace proctable;

namespace {

constexpr uintptr_t kAddress = 0x10000;

bool Parses(std::string_view reply) {
  std::vector<Row> rows;
  return ParseProcessList(reply, kAddress, rows);
}

State StateOf(const std::vector<NtThread>& threads) {
  std::vector<Row> rows;
  CHECK(ParseProcessList(Reply({{4, 0, 1, u"", threads}}, kAddress), kAddress, rows));
  return rows.at(0).state;
}

std::string Utf8(std::u16string_view text) { return Utf16ToUtf8(text.data(), 2 * text.size()); }

// With a bar after each argument.
std::string Split(std::string_view line) {
  std::string argv = SplitCommandLine(line);
  std::replace(argv.begin(), argv.end(), '\0', '|');
  return argv;
}

}  // namespace

TEST(ParsesEveryEntryButTheIdleProcess) {
  const uint64_t start = 0x01dc123456789abd;  // more bits than a double holds
  const std::string reply = Reply({{0, 0, 0, u"", {Thread(2)}},
                                   {4, 0, 1, u"odd", {}},
                                   {812, 4, start, u"ü.exe", {Thread(5), Thread(5)}}},
                                  kAddress);
  std::vector<Row> rows;
  CHECK(ParseProcessList(reply, kAddress, rows) && rows.size() == 2);
  CHECK(rows[1].pid == 812 && rows[1].ppid == 4 && rows[1].start == start);
  CHECK(rows[1].name == "ü.exe" && rows[1].threads == 2);
}

TEST(RejectsEveryTruncatedReply) {
  const std::string reply =
      Reply({{4, 0, 1, u"System", {Thread(5)}}, {8, 4, 2, u"a.exe", {Thread(5)}}}, kAddress);
  CHECK(Parses(reply));
  for (size_t size = 0; size < reply.size(); size++) CHECK(!Parses(reply.substr(0, size)));
}

TEST(RejectsFieldsThatPointOutside) {
  const auto parses_with = [](void (*damage)(NtProcess&)) {
    std::string reply = Reply({{4, 0, 1, u"a", {}}, {8, 4, 2, u"b", {}}}, kAddress);
    NtProcess head;
    std::memcpy(&head, reply.data(), sizeof head);
    damage(head);
    std::memcpy(reply.data(), &head, sizeof head);
    return Parses(reply);
  };
  CHECK(parses_with([](NtProcess&) {}));
  CHECK(!parses_with([](NtProcess& head) { head.next_offset = 8; }));
  CHECK(!parses_with([](NtProcess& head) { head.threads = 1; }));
  CHECK(!parses_with([](NtProcess& head) { head.name.address = kAddress - 2; }));
  CHECK(!parses_with([](NtProcess& head) { head.name.bytes = 0xfffe; }));
  CHECK(!parses_with([](NtProcess& head) { head.pid = 0x80000000; }));
}

TEST(AProcessIsInTheStateOfItsBusiestThread) {
  const NtThread running = Thread(2), asleep = Thread(5, 6), paging = Thread(5, 9);
  const NtThread suspended = Thread(5, 5), dead = Thread(4);
  CHECK(StateOf({suspended, asleep, running}) == State::kRunning);
  CHECK(StateOf({asleep, paging, asleep}) == State::kWaiting);
  CHECK(StateOf({suspended, asleep, suspended}) == State::kSleeping);
  CHECK(StateOf({suspended, dead, suspended}) == State::kStopped);
  CHECK(StateOf({}) == State::kWithheld);
}

TEST(ConvertsUtf16) {
  CHECK(Utf8(u"a\u07ff\u0800\uffff\U00010000\U0010ffff") ==
        "a\u07ff\u0800\uffff\U00010000\U0010ffff");
  CHECK(Utf8(u"\xdc00-\xd800-\xd800") == "\ufffd-\ufffd-\ufffd");
  CHECK(Utf8({u"a\0b", 3}) == "a");
}

TEST(SplitsCommandLinesAsTheCRuntimeDoes) {
  CHECK(Split("") == "");
  CHECK(Split(" a") == "|a|");
  CHECK(Split("x \t a  \"\" ") == "x|a||");
  CHECK(Split(R"("C:\a b\"x.exe "c d" e)") == R"(C:\a b\x.exe|c d|e|)");
  CHECK(Split(R"(x "ab\"c" "\\" d)") == R"(x|ab"c|\|d|)");
  CHECK(Split(R"(x a\\\b d"e f"g h)") == R"(x|a\\\b|de fg|h|)");
  CHECK(Split(R"(x a\\\"b c)") == R"(x|a\"b|c|)");
  CHECK(Split(R"(x a\\\\"b c" d)") == R"(x|a\\b c|d|)");
  CHECK(Split(R"(x a"b"" c d)") == R"(x|ab" c d|)");
}
