#include "glue/query.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "glue/errors.h"
#include "glue/exports.h"

namespace proctable {
namespace {

constexpr Error kInvalid{EINVAL, "read"};

constexpr std::pair<std::string_view, Scope> kScopes[] = {
    {"all", Scope::kAll},
    {"pids", Scope::kPids},
    {"trees", Scope::kTrees},
    {"group", Scope::kGroup},
};

constexpr std::pair<std::string_view, Column> kColumns[] = {
#define X(bit, name, ...) {name, bit},
    PROCTABLE_NUMBER_COLUMNS(X) PROCTABLE_TEXT_COLUMNS(X)
#undef X
#define X(bit, name) {name, bit},
        PROCTABLE_BASE_COLUMNS(X)
#undef X
};

template <typename Value, size_t kSize>
Value FromName(const std::pair<std::string_view, Value> (&table)[kSize], Napi::Value name) {
  const std::string text = name.As<Napi::String>();
  for (const auto& [known, value] : table) {
    if (known == text) return value;
  }
  throw ToJs(name.Env(), kInvalid);
}

template <typename Item, typename Convert>
std::vector<Item> ToVector(Napi::Value value, Convert convert) {
  const auto array = value.As<Napi::Array>();
  std::vector<Item> items(array.Length());
  for (uint32_t i = 0; i < items.size(); i++) items[i] = convert(array.Get(i));
  return items;
}

}  // namespace

std::vector<Pid> ToPids(Napi::Value value) {
  std::vector<Pid> pids = ToInts(value);
  std::sort(pids.begin(), pids.end());
  pids.erase(std::unique(pids.begin(), pids.end()), pids.end());
  if (!pids.empty() && pids.front() <= 0) Check(value.Env(), kInvalid);
  return pids;
}

Request ToRequest(Napi::Value value) {
  const auto fields = value.As<Napi::Object>();
  Request request;
  request.layout = ToVector<Column>(fields.Get("columns"),
                                    [](Napi::Value name) { return FromName(kColumns, name); });

  Query& query = request.query;
  for (const Column column : request.layout) query.columns |= column;
  query.scope = FromName(kScopes, fields.Get("scope"));
  query.pids = ToPids(fields.Get("pids"));
  query.env = ToVector<std::string>(
      fields.Get("env"), [](Napi::Value name) { return name.As<Napi::String>().Utf8Value(); });
  query.max_age_ms = fields.Get("maxAgeMs").As<Napi::Number>().DoubleValue();

  if (query.scope == Scope::kGroup && query.pids.empty()) Check(value.Env(), kInvalid);
  return request;
}

}  // namespace proctable
