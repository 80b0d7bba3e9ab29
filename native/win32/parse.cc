#include "win32/parse.h"

#include <cstring>
#include <utility>

namespace proctable {
namespace {

constexpr bool k64Bit = sizeof(void*) == 8;
static_assert(sizeof(NtProcess) == (k64Bit ? 0x100 : 0xb8));
static_assert(offsetof(NtProcess, private_working_set) == 0x08);
static_assert(offsetof(NtProcess, create_time) == 0x20);
static_assert(offsetof(NtProcess, name) == 0x38);
static_assert(offsetof(NtProcess, pid) == (k64Bit ? 0x50 : 0x44));
static_assert(offsetof(NtProcess, handles) == (k64Bit ? 0x60 : 0x4c));
static_assert(offsetof(NtProcess, virtual_size) == (k64Bit ? 0x78 : 0x5c));
static_assert(offsetof(NtProcess, working_set) == (k64Bit ? 0x90 : 0x68));
static_assert(offsetof(NtProcess, read_bytes) == (k64Bit ? 0xe8 : 0xa0));
static_assert(sizeof(NtThread) == (k64Bit ? 0x50 : 0x40));
static_assert(offsetof(NtThread, state) == (k64Bit ? 0x44 : 0x34));

// KTHREAD_STATE and KWAIT_REASON.
enum : uint32_t {
  kReady = 1,
  kOnCpu = 2,
  kStandby = 3,
  kBlocked = 5,
  kTransition = 6,
  kDeferredReady = 7,
};
enum : uint32_t { kPageIn = 2, kSuspended = 5, kWrPageIn = 9, kWrSuspended = 12 };

template <typename T>
T Load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// A process is in the state of its busiest thread. Those being born or dying have no say.
State StateOfThreads(const char* threads, size_t count) {
  State state = State::kWithheld;
  for (size_t i = 0; i < count; i++) {
    const auto thread = Load<NtThread>(threads + i * sizeof(NtThread));
    switch (thread.state) {
      case kReady:
      case kOnCpu:
      case kStandby:
      case kTransition:
      case kDeferredReady:
        return State::kRunning;
      case kBlocked:
        if (thread.wait_reason == kPageIn || thread.wait_reason == kWrPageIn) {
          state = State::kWaiting;
        } else if (thread.wait_reason == kSuspended || thread.wait_reason == kWrSuspended) {
          if (state == State::kWithheld) state = State::kStopped;
        } else if (state != State::kWaiting) {
          state = State::kSleeping;
        }
    }
  }
  return state;
}

void CopyCounters(const NtProcess& entry, Row& row) {
  row.threads = entry.threads;
  row.descriptors = entry.handles;
  row.cpu_time_ms = static_cast<double>(entry.user_time + entry.kernel_time) / kTicksPerMs;
  row.system_time_ms = static_cast<double>(entry.kernel_time) / kTicksPerMs;
  row.rss_bytes = static_cast<double>(entry.working_set);
  row.footprint_bytes = static_cast<double>(entry.private_working_set);
  row.virtual_bytes = static_cast<double>(entry.virtual_size);
  row.read_bytes = static_cast<double>(entry.read_bytes);
  row.written_bytes = static_cast<double>(entry.written_bytes);
}

bool ParseName(std::string_view reply, uintptr_t address, NtString<uintptr_t> name,
               std::string& text) {
  if (name.bytes == 0) return true;
  const uintptr_t offset = name.address - address;  // wraps to a huge value if it points before
  if (offset > reply.size() || name.bytes > reply.size() - offset) return false;
  text = Utf16ToUtf8(reply.data() + offset, name.bytes);
  return true;
}

void AppendUtf8(uint32_t point, std::string& text) {
  constexpr uint32_t kLeadBits[] = {0x00, 0xc0, 0xe0, 0xf0};
  int trailing = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  text += static_cast<char>(kLeadBits[trailing] | (point >> (6 * trailing)));
  while (trailing-- > 0) text += static_cast<char>(0x80 | ((point >> (6 * trailing)) & 0x3f));
}

bool IsBlank(char c) { return c == ' ' || c == '\t'; }

// The program's name is a path: it can hold no quote, and a backslash escapes nothing.
size_t SplitProgram(std::string_view line, std::string& argv) {
  size_t at = 0;
  for (bool quoted = false; at < line.size() && (quoted || !IsBlank(line[at])); at++) {
    if (line[at] == '"') {
      quoted = !quoted;
    } else {
      argv += line[at];
    }
  }
  argv += '\0';
  return at;
}

size_t SplitArgument(std::string_view line, size_t at, std::string& argv) {
  bool quoted = false;
  size_t backslashes = 0;  // how many came just before, all of them already in argv
  for (; at < line.size() && (quoted || !IsBlank(line[at])); at++) {
    if (line[at] != '"') {
      argv += line[at];
      backslashes = line[at] == '\\' ? backslashes + 1 : 0;
      continue;
    }
    // Only before a quote do backslashes pair up, and an odd one out makes the quote literal.
    argv.resize(argv.size() - (backslashes + 1) / 2);
    if (backslashes % 2 == 1) {
      argv += '"';
    } else if (quoted && line.substr(at, 2) == "\"\"") {
      argv += line[++at];
    } else {
      quoted = !quoted;
    }
    backslashes = 0;
  }
  argv += '\0';
  return at;
}

}  // namespace

bool ParseProcessList(std::string_view reply, uintptr_t address, std::vector<Row>& rows) {
  for (std::string_view rest = reply; rest.size() >= sizeof(NtProcess);) {
    const auto entry = Load<NtProcess>(rest.data());
    const size_t size = entry.next_offset != 0 ? entry.next_offset : rest.size();
    if (size < sizeof entry || size > rest.size()) return false;
    if (entry.threads > (size - sizeof entry) / sizeof(NtThread)) return false;
    if (entry.pid > INT32_MAX || entry.ppid > INT32_MAX) return false;

    if (entry.pid != 0) {
      Row row;
      row.pid = static_cast<Pid>(entry.pid);
      row.ppid = static_cast<Pid>(entry.ppid);
      row.start = entry.create_time;
      row.state = StateOfThreads(rest.data() + sizeof entry, entry.threads);
      CopyCounters(entry, row);
      if (!ParseName(reply, address, entry.name, row.name)) return false;
      rows.push_back(std::move(row));
    }
    if (entry.next_offset == 0) return true;
    rest.remove_prefix(size);
  }
  return false;
}

std::string Utf16ToUtf8(const void* text, size_t bytes) {
  const size_t count = bytes / 2;
  const auto unit = [&](size_t i) -> uint32_t {
    return i < count ? Load<uint16_t>(static_cast<const char*>(text) + 2 * i) : 0;
  };
  std::string utf8;
  utf8.reserve(count);
  for (size_t i = 0; unit(i) != 0; i++) {
    uint32_t point = unit(i);
    if ((point & 0xfc00) == 0xd800 && (unit(i + 1) & 0xfc00) == 0xdc00) {
      point = 0x10000 + ((point & 0x3ff) << 10 | (unit(++i) & 0x3ff));
    } else if ((point & 0xf800) == 0xd800) {
      point = 0xfffd;
    }
    AppendUtf8(point, utf8);
  }
  return utf8;
}

std::optional<std::string> ParseEnvironment(std::string_view block) {
  std::string variables;
  for (size_t start = 0, at = 0; at + 2 <= block.size(); at += 2) {
    if (Load<uint16_t>(block.data() + at) != 0) continue;
    if (at == start) return variables;
    variables += Utf16ToUtf8(block.data() + start, at - start);
    variables += '\0';
    start = at + 2;
  }
  return {};
}

std::string SplitCommandLine(std::string_view line) {
  std::string argv;
  if (line.empty()) return argv;
  for (size_t at = SplitProgram(line, argv); at < line.size();) {
    at = IsBlank(line[at]) ? at + 1 : SplitArgument(line, at, argv);
  }
  return argv;
}

}  // namespace proctable
