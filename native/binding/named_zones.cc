// CONVERT_TZ between zones that vary by row. No plan can carry their tables, so they come from Node's own ICU, which is
// also the FE's source.
#include <dlfcn.h>

#include <map>
#include <mutex>
#include <unordered_map>

#include "common/text_cursor.h"
#include "common/zone_period.h"
#include "exec/expr/dates.h"
#include "exec/functions/text.h"

namespace bulkhead {
namespace {

// Towards UTC, a time that the clock shows twice is the later one, and one that it skips has the offset before.
struct Zone {
  std::vector<ZonePeriod> to_local;
  std::vector<ZonePeriod> to_utc;

  void Add(int64_t from_seconds, int32_t offset_seconds) {
    to_local.push_back({from_seconds, offset_seconds});
    to_utc.push_back({from_seconds + offset_seconds, -offset_seconds});
  }
};

std::string InLowerCase(Text text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(letter));
  return lower;
}

// Node ships no headers for ICU's C interface, whose names end in its version.
template <class Result, class... Args>
Result Icu(const char* name, Args... args) {
  static const std::string kSuffix = [] {
    for (int version = 70; version < 200; ++version) {
      if (dlsym(RTLD_DEFAULT, ("ucal_open_" + std::to_string(version)).c_str()) != nullptr)
        return "_" + std::to_string(version);
    }
    return std::string();
  }();
  void* function = dlsym(RTLD_DEFAULT, (name + kSuffix).c_str());
  if (function == nullptr)
    throw Error(ErrorKind::kNotSupported, "This Node does not offer its time zones, so they must be constants");
  return reinterpret_cast<Result (*)(Args...)>(function)(args...);
}

Zone ReadZone(const std::u16string& id) {
  // From ucal.h.
  constexpr int kGregorian = 1;
  constexpr int kZoneOffset = 15;
  constexpr int kSummerOffset = 16;
  constexpr int kNextTransition = 0;
  int status = 0;
  void* calendar = Icu<void*>("ucal_open", id.data(), static_cast<int32_t>(id.size()), "", kGregorian, &status);
  Zone zone;
  // No zone changed its offset before 1840.
  constexpr int64_t kFirstMillis = ToDays({1840, 1, 1}) * (kMicrosPerDay / 1000);
  for (double millis = kFirstMillis; millis < kEndOfKnownSeconds * 1000;) {
    Icu<void>("ucal_setMillis", calendar, millis, &status);
    const int32_t offset = Icu<int32_t>("ucal_get", calendar, kZoneOffset, &status) +
                           Icu<int32_t>("ucal_get", calendar, kSummerOffset, &status);
    zone.Add(static_cast<int64_t>(millis / 1000), offset / 1000);
    if (Icu<int8_t>("ucal_getTimeZoneTransitionDate", calendar, kNextTransition, &millis, &status) == 0) break;
  }
  Icu<void>("ucal_close", calendar);
  if (status > 0) throw Error(ErrorKind::kInternal, "ICU could not read a time zone");
  return zone;
}

// As `OFFSET` in src/fe/sql/typing/time-zone.ts.
std::optional<int32_t> ParseOffset(Text name) {
  if (name.starts_with("utc") || name.starts_with("gmt")) name.remove_prefix(3);
  if (!name.starts_with('+') && !name.starts_with('-')) return std::nullopt;
  TextCursor cursor(name.substr(1));
  int hours = 0;
  int minutes = 0;
  int seconds = 0;
  const bool is_read = cursor.TakeNumber(1, 2, hours) && cursor.Take(':') && cursor.TakeNumber(2, 2, minutes) &&
                       (!cursor.Take(':') || cursor.TakeNumber(2, 2, seconds)) && cursor.done();
  if (!is_read || hours > 14 || minutes > 59) return std::nullopt;
  return (name[0] == '-' ? -1 : 1) * (hours * 3600 + minutes * 60 + seconds);
}

// Null for an unknown name. All the zones together take about 2 MB, which is kept.
std::shared_ptr<const Zone> FindZone(Text written) {
  const std::string name = InLowerCase(written);
  if (const std::optional<int32_t> offset = ParseOffset(name)) {
    const auto zone = std::make_shared<Zone>();
    zone->Add(0, *offset);
    return zone;
  }
  struct Known {
    std::u16string id;
    std::shared_ptr<const Zone> zone;
  };
  static std::mutex mutex;
  // Never freed, since threads may outlive the process's statics.
  static auto& known = *new std::map<std::string, Known>();
  const std::lock_guard lock(mutex);
  if (known.empty()) {
    int status = 0;
    void* ids = Icu<void*>("ucal_openTimeZones", &status);
    while (const auto* id = Icu<const char*>("uenum_next", ids, static_cast<int32_t*>(nullptr), &status))
      known[InLowerCase(id)].id.assign(id, id + std::strlen(id));
    Icu<void>("uenum_close", ids);
  }
  const auto found = known.find(name);
  if (found == known.end()) return nullptr;
  if (!found->second.zone) found->second.zone = std::make_shared<Zone>(ReadZone(found->second.id));
  return found->second.zone;
}

class ConvertByRow {
 public:
  std::optional<int64_t> operator()(Call& call, int64_t micros, Text from_name, Text to_name) {
    if (zones_.size() > kMostKeptNames) zones_.clear();
    const Zone* from = Find(call, from_name);
    const Zone* to = Find(call, to_name);
    if (from == nullptr || to == nullptr || !kCalendarMicros.Contains(micros)) return std::nullopt;
    micros += OffsetAt(from->to_utc, micros);
    micros += OffsetAt(to->to_local, micros);
    return kCalendarMicros.Contains(micros) ? std::optional(micros) : std::nullopt;
  }

 private:
  static constexpr size_t kMostKeptNames = 1024;
  static constexpr size_t kLongestName = 64;

  struct NameHash {
    using is_transparent = void;
    size_t operator()(Text name) const { return StringRef(name).Hash(); }
  };

  const Zone* Find(Call& call, Text name) {
    if (name.size() > kLongestName) return nullptr;
    auto found = zones_.find(name);
    if (found == zones_.end()) {
      call.context().Checkpoint();
      found = zones_.emplace(name, FindZone(name)).first;
    }
    return found->second.get();
  }

  std::unordered_map<std::string, std::shared_ptr<const Zone>, NameHash, std::equal_to<>> zones_;
};

const ScalarFunctions kFunctions{RowFunction<ConvertByRow>("convert_tz_by_row", kCostly)};

}  // namespace
}  // namespace bulkhead
