// Scans of stored tables. src/be/engine/cache-addon.ts documents these functions.
#include <algorithm>
#include <numeric>
#include <span>

#include "binding/errors.h"
#include "binding/exports.h"
#include "binding/handle.h"
#include "binding/js_supplier.h"
#include "binding/plan/plan_reader.h"
#include "binding/run_on_query.h"
#include "binding/values.h"
#include "cache/table_scans.h"
#include "column/row_set.h"
#include "scheduler/scheduler.h"

namespace bulkhead::binding {
namespace {

using cache::ScanServices;
using cache::TableScans;

JsSupplier& SupplierOf(Napi::Value services) {
  return dynamic_cast<JsSupplier&>(*Unwrap<ScanServices>(services)->supplier);
}

cache::Fill ToFill(Napi::Value fill) {
  const std::string name = ToText(fill);
  if (name == "none") return cache::Fill::kNone;
  return name == "warmUp" ? cache::Fill::kWarmUp : cache::Fill::kNormal;
}

cache::StoredColumn ToColumn(Napi::Value value) {
  cache::StoredColumn column{ToType(Field(value, "type")), ToText(Field(value, "keySuffix")),
                             ToBool(Field(value, "isRowId"))};
  if (const Napi::Value derivation = Field(value, "derivation"); !derivation.IsUndefined()) {
    column.derivation = std::make_shared<plan::Expr>(PlanReader().ReadExpr(derivation));
    column.source = ToUint32(Field(value, "source"));
    plan::Require(column.derivation->type == column.type, "a derived column has the type of its expression");
  }
  return column;
}

cache::StoredTable ToTable(Napi::Value value) {
  cache::StoredTable table;
  table.fill = ToFill(Field(value, "fill"));
  table.columns = ToVector(Field(value, "columns"), ToColumn);
  for (std::string& prefix : ToVector(Field(value, "keyPrefixes"), ToText))
    table.objects.push_back({std::move(prefix)});
  // A typed array, because a call into JavaScript for each number would be most of a warm split's cost.
  const auto numbers = Field(value, "splits").As<Napi::Float64Array>();
  constexpr size_t kSplitNumbers = 7;
  const std::string suffixes = ToText(Field(value, "deleteSuffixes"));
  size_t suffix_start = 0;
  const auto recent = Field(value, "recentDeletes").As<Napi::Buffer<uint8_t>>();
  std::span<const uint8_t> recent_left(recent.Data(), recent.Length());
  for (size_t at = 0; at + kSplitNumbers <= numbers.ElementLength(); at += kSplitNumbers) {
    const auto suffix_length = static_cast<size_t>(numbers[at + 5]);
    cache::Split split{static_cast<uint32_t>(numbers[at]), static_cast<uint32_t>(numbers[at + 1]),
                       static_cast<uint64_t>(numbers[at + 2]), suffixes.substr(suffix_start, suffix_length)};
    suffix_start += suffix_length;
    const auto recent_bytes = std::min(static_cast<size_t>(numbers[at + 6]), recent_left.size());
    split.recent_deletes = PositionsIn(recent_left.first(recent_bytes), split.rows);
    recent_left = recent_left.subspan(recent_bytes);
    cache::StoredObject& object = table.objects.at(split.object);
    object.keep_until_ms = numbers[at + 3];
    object.first_group = static_cast<uint64_t>(numbers[at + 4]);
    if (split.rows > 0) table.splits.push_back(std::move(split));
  }
  return table;
}

Napi::Value CreateScanServices(const Napi::CallbackInfo& info) {
  ScanServices services{Unwrap<cache::BlockPool>(info[0]), Unwrap<duck::InstancePool>(info[1]),
                        std::make_shared<JsSupplier>(info[2].As<Napi::Function>())};
  return Wrap(info.Env(), std::make_shared<ScanServices>(std::move(services)));
}

Napi::Value CloseScanServices(const Napi::CallbackInfo& info) {
  Close<ScanServices>(info[0]);
  return info.Env().Undefined();
}

Napi::Value TakeScanEvents(const Napi::CallbackInfo& info) { return SupplierOf(info[0]).TakeEvents(info.Env()); }

Napi::Value KeepTable(const Napi::CallbackInfo& info) {
  return Wrap(info.Env(), std::make_shared<cache::StoredTable>(ToTable(info[0])));
}

Napi::Value ReleaseTable(const Napi::CallbackInfo& info) {
  Close<cache::StoredTable>(info[0]);
  return info.Env().Undefined();
}

Napi::Value OpenScans(const Napi::CallbackInfo& info) {
  const auto to_table = [](Napi::Value table) -> std::shared_ptr<const cache::StoredTable> {
    return table.IsExternal() ? Unwrap<cache::StoredTable>(table)
                              : std::make_shared<cache::StoredTable>(ToTable(table));
  };
  auto scans = std::make_shared<TableScans>(*Unwrap<ScanServices>(info[0]), ToVector(info[1], to_table),
                                            ToText(info[2]), ToUint64(info[3]));
  return Napi::Number::New(info.Env(), Number(std::move(scans)));
}

Napi::Value Deliver(const Napi::CallbackInfo& info) {
  Unwrap<TableScans>(info[1])->Deliver(ToUint64(info[2]), SupplierOf(info[0]).ToSupply(info[3]));
  return info.Env().Undefined();
}

Napi::Value Refuse(const Napi::CallbackInfo& info) {
  Unwrap<TableScans>(info[0])->Refuse(ToUint64(info[1]), ErrorFromJs(info[2]));
  return info.Env().Undefined();
}

Napi::Value ScanHits(const Napi::CallbackInfo& info) {
  const auto scans = Unwrap<TableScans>(info[0]);
  auto hits = info[1].As<Napi::Float64Array>();
  hits[0] = static_cast<double>(scans->memory_hits());
  hits[1] = static_cast<double>(scans->memory_hit_bytes());
  return info.Env().Undefined();
}

Napi::Value CloseScans(const Napi::CallbackInfo& info) {
  ScanHits(info);
  Close<TableScans>(info[0]);
  return info.Env().Undefined();
}

Napi::Value DrainScan(const Napi::CallbackInfo& info) {
  const auto query = Unwrap<Scheduler>(info[0])->StartQuery(ToText(info[1]));
  plan::Scan scan{0, std::vector<uint32_t>(ToUint32(info[3]))};
  std::iota(scan.columns.begin(), scan.columns.end(), 0);
  const auto drain = [&query = *query, scans = Unwrap<TableScans>(info[2]), scan] {
    const auto source = scans->Open(scan, query);
    query.RunParallel(query.parallelism(), [&] {
      while (source->Next()) query.Checkpoint();
    });
    return true;
  };
  return RunOnQuery(info.Env(), *query, drain, [](Napi::Env env, bool) { return env.Undefined(); });
}

const Exports kExports{{"createScanServices", CreateScanServices},
                       {"closeScanServices", CloseScanServices},
                       {"takeScanEvents", TakeScanEvents},
                       {"keepTable", KeepTable},
                       {"releaseTable", ReleaseTable},
                       {"openScans", OpenScans},
                       {"deliver", Deliver},
                       {"refuse", Refuse},
                       {"scanHits", ScanHits},
                       {"closeScans", CloseScans},
                       {"drainScan", DrainScan}};

}  // namespace
}  // namespace bulkhead::binding
