// MULTI_MATCH_ANY: whether any of an array's regular expressions matches.
#include <memory>

#include "exec/functions/regex.h"
#include "exec/functions/text.h"
#include "nested/packed.h"

namespace bulkhead {
namespace {

class MatchesAny : BuildingKernel {
 public:
  MatchesAny(const plan::Expr& call, WorkContext& context) : BuildingKernel(call, context) {}

  std::optional<bool> operator()(Call& call, Text text, Text patterns) {
    constexpr size_t kStepsPerSearch = 64;
    if (patterns != out.view() && !Compile(call, packed::List(patterns), patterns)) return std::nullopt;
    return std::ranges::any_of(compiled_, [&](const auto& regex) {
      call.CountWork(kStepsPerSearch + regex->pattern().size() + text.size());
      return regex->Search(text, 0, 0, groups_);
    });
  }

 private:
  // If it is false, the row has failed.
  bool Compile(Call& call, const packed::List& patterns, Text bytes) {
    out.Clear();
    compiled_.clear();
    for (uint32_t index = 0; index < patterns.size(); ++index) {
      if (patterns.IsNull(index)) continue;
      call.context().Checkpoint();
      auto regex = std::make_unique<Regex>(patterns.Bytes(index), call.context().memory());
      if (!regex->error().empty()) {
        call.Fail(ErrorKind::kInvalid, regex->error());
        compiled_.clear();
        return false;
      }
      compiled_.push_back(std::move(regex));
    }
    out.Append(bytes);
    return true;
  }

  // Of the array that `out` holds.
  std::vector<std::unique_ptr<Regex>> compiled_;
  Regex::Groups groups_;
};

const ScalarFunctions kFunctions{RowFunction<MatchesAny>("multi_match_any", kCostlyMayFail)};

}  // namespace
}  // namespace bulkhead
