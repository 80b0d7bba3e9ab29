#include "glue/pack.h"

#include <algorithm>
#include <cstring>
#include <limits>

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

struct NumberColumn {
  Column bit;
  double Row::*field;
  double unknown;

  double Of(const Row& row) const {
    return row.*field == unknown ? std::numeric_limits<double>::quiet_NaN() : row.*field;
  }
};

struct TextColumn {
  Column bit;
  std::string Row::*field;

  const std::string& Of(const Row& row) const {
    return bit == kProgram && row.program.empty() ? row.name : row.*field;
  }
};

constexpr NumberColumn kNumberColumns[] = {
#define X(bit, name, field, unknown) {bit, &Row::field, unknown},
    PROCTABLE_NUMBER_COLUMNS(X)
#undef X
};

constexpr TextColumn kTextColumns[] = {
#define X(bit, name, field) {bit, &Row::field},
    PROCTABLE_TEXT_COLUMNS(X)
#undef X
};

// Those of `known` that the layout has, in the layout's order.
template <typename Kind, size_t kSize>
std::vector<Kind> Select(const Kind (&known)[kSize], const Layout& layout) {
  std::vector<Kind> selected;
  for (const Column bit : layout) {
    for (const Kind& column : known) {
      if (column.bit == bit) selected.push_back(column);
    }
  }
  return selected;
}

void Write(const Table& table, const Layout& layout, Writer& out) {
  const std::vector<Row>& rows = table.rows;
  out.Put<double>(rows.size());
  out.Put<double>(table.unreadable.size());
  out.Put<double>(table.gone.size());
  out.Put<double>(table.hidden);
  out.Put<double>(table.settled);
  out.Put<double>(table.start_origin_ms);

  out.Column<double>(rows, [](const Row& row) { return row.start / kStartSplit; });
  for (const NumberColumn& column : Select(kNumberColumns, layout)) {
    out.Column<double>(rows, [&](const Row& row) { return column.Of(row); });
  }

  out.Column<int32_t>(rows, [](const Row& row) { return row.start % kStartSplit; });
  out.Column<int32_t>(rows, [](const Row& row) { return row.pid; });
  out.Column<int32_t>(rows, [](const Row& row) { return row.ppid; });
  out.Column<int32_t>(rows, [](const Row& row) { return row.pgid; });
  out.Column<int32_t>(rows, [](const Row& row) { return row.sid; });
  out.Column<int32_t>(rows, [](const Row& row) {
    return static_cast<int32_t>(row.state) | (row.exiting ? kExitingFlag : 0);
  });
  out.Column<int32_t>(table.gone, [](Pid pid) { return pid; });
  for (const Unreadable& entry : table.unreadable) {
    for (const Pid id : {entry.pid, entry.ppid, entry.pgid, entry.sid}) out.Put<int32_t>(id);
    out.Put<int32_t>(entry.exited);
  }

  const std::vector<TextColumn> texts = Select(kTextColumns, layout);
  for (const TextColumn& column : texts) {
    out.Column<int32_t>(rows, [&](const Row& row) { return column.Of(row).size(); });
  }
  for (const TextColumn& column : texts) {
    for (const Row& row : rows) out.Bytes(column.Of(row).data(), column.Of(row).size());
  }
  if (std::find(layout.begin(), layout.end(), kName) != layout.end()) {
    for (const Row& row : rows) out.Bytes(row.name.c_str(), row.name.size() + 1);
  }
}

}  // namespace

size_t PackedSize(const Table& table, const Layout& layout) {
  Writer counter(nullptr);
  Write(table, layout, counter);
  return counter.size();
}

void Pack(const Table& table, const Layout& layout, void* buffer) {
  Writer writer(buffer);
  Write(table, layout, writer);
}

Napi::Value ToBuffer(Napi::Env env, const Table& table, const Layout& layout) {
  auto buffer = Napi::ArrayBuffer::New(env, PackedSize(table, layout));
  Pack(table, layout, buffer.Data());
  return buffer;
}

}  // namespace proctable
