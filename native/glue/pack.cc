#include "glue/pack.h"

#include <cstring>

namespace proctable {
namespace {

// A raw start time may not fit a double, so it travels as two decimal halves.
constexpr uint64_t kStartSplit = 1000000000;
constexpr int32_t kExitingFlag = 1 << 8;

// Writes to a buffer or, given none, only counts.
class Writer {
 public:
  explicit Writer(void* buffer) : buffer_(static_cast<char*>(buffer)) {}

  size_t size() const { return size_; }

  void Bytes(const void* data, size_t size) {
    if (buffer_) std::memcpy(buffer_ + size_, data, size);
    size_ += size;
  }

  template <typename Number, typename Value>
  void Put(Value value) {
    const Number number = static_cast<Number>(value);
    Bytes(&number, sizeof number);
  }

  template <typename Number, typename Items, typename Getter>
  void Column(const Items& items, Getter get) {
    if (!buffer_) {
      size_ += items.size() * sizeof(Number);
      return;
    }
    for (const auto& item : items) Put<Number>(get(item));
  }

 private:
  char* const buffer_;
  size_t size_ = 0;
};

struct TextColumn {
  Column bit;
  std::string Row::*field;
};

constexpr TextColumn kTextColumns[] = {{kArgv, &Row::argv}, {kExe, &Row::exe}, {kCwd, &Row::cwd}};

void Write(const Table& table, uint32_t columns, Writer& out) {
  const std::vector<Row>& rows = table.rows;
  out.Put<double>(rows.size());
  out.Put<double>(table.unreadable.size());
  out.Put<double>(table.hidden);
  out.Put<double>(table.settled);
  out.Put<double>(table.start_origin_ms);

  out.Column<double>(rows, [](const Row& row) { return row.start / kStartSplit; });
  if (columns & kUid) out.Column<double>(rows, [](const Row& row) { return row.uid; });
  if (columns & kThreads) out.Column<double>(rows, [](const Row& row) { return row.threads; });
  if (columns & kCpuTime) out.Column<double>(rows, [](const Row& row) { return row.cpu_time_ms; });
  if (columns & kRss) out.Column<double>(rows, [](const Row& row) { return row.rss_bytes; });
  if (columns & kTpgid) out.Column<double>(rows, [](const Row& row) { return row.tpgid; });

  out.Column<int32_t>(rows, [](const Row& row) { return row.start % kStartSplit; });
  out.Column<int32_t>(rows, [](const Row& row) { return row.pid; });
  out.Column<int32_t>(rows, [](const Row& row) { return row.ppid; });
  out.Column<int32_t>(rows, [](const Row& row) { return row.pgid; });
  out.Column<int32_t>(rows, [](const Row& row) { return row.sid; });
  out.Column<int32_t>(rows, [](const Row& row) {
    return static_cast<int32_t>(row.state) | (row.exiting ? kExitingFlag : 0);
  });
  for (const Unreadable& entry : table.unreadable) {
    for (const Pid id : {entry.pid, entry.ppid, entry.pgid, entry.sid}) out.Put<int32_t>(id);
    out.Put<int32_t>(entry.exited);
  }

  for (const TextColumn& text : kTextColumns) {
    if (!(columns & text.bit)) continue;
    out.Column<int32_t>(rows, [&](const Row& row) { return (row.*text.field).size(); });
  }
  for (const TextColumn& text : kTextColumns) {
    if (!(columns & text.bit)) continue;
    for (const Row& row : rows) out.Bytes((row.*text.field).data(), (row.*text.field).size());
  }
  if (columns & kName) {
    for (const Row& row : rows) out.Bytes(row.name.c_str(), row.name.size() + 1);
  }
}

}  // namespace

size_t PackedSize(const Table& table, uint32_t columns) {
  Writer counter(nullptr);
  Write(table, columns, counter);
  return counter.size();
}

void Pack(const Table& table, uint32_t columns, void* buffer) {
  Writer writer(buffer);
  Write(table, columns, writer);
}

}  // namespace proctable
