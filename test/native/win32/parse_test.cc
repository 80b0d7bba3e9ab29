#include "win32/parse.h"

#include <algorithm>
#include <cstring>

#include "../harness.h"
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

TEST(CountersAreReadAtTheirDocumentedOffsets) {
  std::string reply = Reply({{4, 0, 1, u"", {}}}, kAddress);
  const auto write = [&](size_t offset, uint64_t value) {
    std::memcpy(reply.data() + offset, &value, sizeof value);
  };
  write(0x08, 5ull << 30);
  write(0x28, 20000);
  write(0x30, 5000);
  write(0x60, 77);
  write(0x78, 2ull << 40);
  write(0xe8, 6ull << 30);
  write(0xf0, 7ull << 30);
  std::vector<Row> rows;
  CHECK(ParseProcessList(reply, kAddress, rows));
  const Row& row = rows.at(0);
  CHECK(row.cpu_time_ms == 2.5 && row.system_time_ms == 0.5 && row.descriptors == 77);
  CHECK(row.footprint_bytes == 5ull << 30 && row.virtual_bytes == 2ull << 40);
  CHECK(row.read_bytes == 6ull << 30 && row.written_bytes == 7ull << 30);
}

TEST(AnEnvironmentCountsOnlyIfItIsWhole) {
  using namespace std::literals;
  const auto text = u"A=\u0100\0B=\0\0stale"sv;
  const std::string_view block(reinterpret_cast<const char*>(text.data()), 2 * text.size());
  for (size_t size = 0; size <= block.size(); size++) {
    const auto parsed = ParseEnvironment(block.substr(0, size));
    CHECK(size < 16 ? !parsed : parsed == "A=\u0100\0B=\0"s);
  }
  CHECK(ParseEnvironment("\0\0"sv) == ""s);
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
