// Regular expressions, and LIKE with a pattern that varies by row.
#include "common/text_cursor.h"
#include "exec/functions/regex.h"
#include "exec/functions/size_limited.h"
#include "exec/functions/text.h"
#include "nested/packed.h"

namespace bulkhead {
namespace {

// Unlike LikePattern it prepares nothing. It goes back only to the last `%`, so it takes at most text length times
// pattern length.
bool Like(Call& call, Text text, Text pattern, Text escape) {
  size_t at = 0;
  size_t next = 0;
  size_t retry_at = 0;
  size_t retry_next = kNowhere;
  for (; at < text.size() || next < pattern.size(); call.CountWork(2)) {
    if (next < pattern.size()) {
      Text wanted = CharacterAt(pattern, next);
      next += wanted.size();
      const bool is_escaped = wanted == escape && next < pattern.size();
      if (is_escaped) {
        wanted = CharacterAt(pattern, next);
        next += wanted.size();
      } else if (wanted[0] == '%') {
        if (next == pattern.size()) return true;
        retry_at = at;
        retry_next = next;
        continue;
      }
      if (at == text.size()) return false;
      const Text found = CharacterAt(text, at);
      at += found.size();
      if ((wanted[0] == '_' && !is_escaped) || (found[0] == wanted[0] && found == wanted)) continue;
    }
    if (retry_next == kNowhere) return false;
    at = retry_at += CharacterAt(text, retry_at).size();
    next = retry_next;
  }
  return true;
}

// The base of a kernel whose second argument is a regular expression.
class Matching {
 public:
  static FunctionTraits TraitsOf(const plan::Expr& call) {
    return {.cost = 300, .may_fail = LiteralText(call.args[1]) == nullptr};
  }

  Matching(const plan::Expr& call, WorkContext& context) {
    const std::string* pattern = LiteralText(call.args[1]);
    if (pattern == nullptr) return;
    context.Checkpoint();
    regex_ = std::make_unique<Regex>(*pattern, context.memory());
    if (!regex_->error().empty()) throw Error(ErrorKind::kInvalid, regex_->error());
    is_constant_ = true;
  }

 protected:
  // If it is false, the row has failed.
  bool Prepare(Call& call, Text pattern) {
    if (is_constant_) return true;
    if (regex_ == nullptr || regex_->pattern() != pattern || !regex_->error().empty()) {
      call.context().Checkpoint();
      regex_ = std::make_unique<Regex>(pattern, call.context().memory());
    }
    if (!regex_->error().empty()) call.Fail(ErrorKind::kInvalid, regex_->error());
    return regex_->error().empty();
  }

  bool Search(Call& call, Text text, size_t from, size_t wanted) {
    constexpr size_t kStepsPerSearch = 64;
    if (from > text.size()) return false;
    call.CountWork(kStepsPerSearch + regex_->pattern().size() + text.size() - from);
    return regex_->Search(text, from, wanted, groups_);
  }

  [[nodiscard]] size_t MatchEnd(Text text) const { return text.empty() ? 0 : groups_[0].end() - text.begin(); }

  // Where to look for the next match.
  [[nodiscard]] size_t PastMatch(Text text) const {
    const size_t end = MatchEnd(text);
    if (!groups_[0].empty()) return end;
    return end + (end < text.size() ? CharacterAt(text, end).size() : 1);
  }

  std::unique_ptr<Regex> regex_;
  Regex::Groups groups_;

 private:
  bool is_constant_ = false;
};

struct Matches : Matching {
  using Matching::Matching;

  bool operator()(Call& call, Text text, Text pattern) { return Prepare(call, pattern) && Search(call, text, 0, 0); }
};

template <bool kIsNullable>
struct Extract : Matching {
  using Matching::Matching;

  std::conditional_t<kIsNullable, MaybeText, Text> operator()(Call& call, Text text, Text pattern, int64_t group) {
    const auto index = static_cast<size_t>(group);
    if (index < groups_.size() && Prepare(call, pattern) && Search(call, text, 0, index + 1)) return groups_[index];
    return {};
  }
};

struct ExtractAll : Matching {
  static FunctionTraits TraitsOf(const plan::Expr& call) {
    return {.cost = Matching::TraitsOf(call).cost, .may_fail = true};
  }

  ExtractAll(const plan::Expr& call, WorkContext& context) : Matching(call, context), out(context.memory()) {}

  Text operator()(Call& call, Text text, Text pattern, int64_t group) {
    const auto index = static_cast<size_t>(group);
    if (index >= groups_.size() || !Prepare(call, pattern) || index > regex_->group_count()) return {};
    out.Start(Lane::kString);
    for (size_t from = 0; Search(call, text, from, index + 1); from = PastMatch(text)) out.AddBytes(groups_[index]);
    return out.Finish(call);
  }

  packed::Builder out;
};

struct Count : Matching {
  using Matching::Matching;

  int64_t operator()(Call& call, Text text, Text pattern) {
    int64_t count = 0;
    if (!Prepare(call, pattern)) return 0;
    for (size_t from = 0; Search(call, text, from, 1); from = PastMatch(text)) ++count;
    return count;
  }
};

template <bool kAll>
class Replace : public Matching {
 public:
  static FunctionTraits TraitsOf(const plan::Expr& call) {
    const std::string* replacement = LiteralText(call.args[2]);
    return {.cost = 400,
            .may_fail = Matching::TraitsOf(call).may_fail || replacement == nullptr || !replacement->empty()};
  }

  Replace(const plan::Expr& call, WorkContext& context) : Matching(call, context), out_(context) {}

  MaybeText operator()(Call& call, Text text, Text pattern, Text replacement) {
    if (!Prepare(call, pattern)) return std::nullopt;
    const size_t wanted = GroupsIn(replacement);
    if (wanted > regex_->group_count() + 1) {
      return call.Fail(ErrorKind::kInvalid,
                       "In a replacement, a backslash must be followed by another, or by the number of a group");
    }
    const size_t most = std::max(text.size(), replacement.size()) + kMaxStringGrowthBytes;
    out_.Clear();
    std::optional<size_t> done;
    for (size_t from = 0; (kAll || !done) && out_.size() <= most && Search(call, text, from, wanted);
         from = PastMatch(text)) {
      const size_t end = MatchEnd(text);
      // An empty match does not count right after another.
      if (done == end) continue;
      out_.Append(text.substr(0, end - groups_[0].size()).substr(done.value_or(0)));
      AppendReplacement(replacement, most);
      call.CountWork(replacement.size());
      done = end;
    }
    if (!done) return text;
    out_.Append(text.substr(*done));
    if (out_.size() > most) return FailToGrow(call, "regexp_replace");
    return out_.MoveTo(call);
  }

 private:
  // More than any pattern has if a backslash is out of place.
  static size_t GroupsIn(Text replacement) {
    size_t wanted = 1;
    for (size_t at = 0; at < replacement.size(); ++at) {
      if (replacement[at] != '\\') continue;
      const char next = ++at < replacement.size() ? replacement[at] : '\0';
      if (next != '\\') wanted = std::max(wanted, IsDigit(next) ? static_cast<size_t>(next - '0') + 1 : SIZE_MAX);
    }
    return wanted;
  }

  void AppendReplacement(Text replacement, size_t most) {
    for (size_t at = 0; at < replacement.size() && out_.size() <= most; ++at) {
      if (replacement[at] != '\\' || replacement[++at] == '\\') {
        out_.Append(replacement[at]);
      } else {
        out_.Append(groups_[replacement[at] - '0']);
      }
    }
  }

  TextBuilder out_;
};

const ScalarFunctions kFunctions{
    RowFunction<KernelOf<Like>>("like", kCostly),
    RowFunctionByCall<Matches>("regexp"),
    RowFunctionByCall<Extract<false>>("regexp_extract"),
    RowFunctionByCall<Extract<true>>("regexp_extract_or_null"),
    RowFunctionByCall<SizeLimited<ExtractAll>>("regexp_extract_all"),
    RowFunctionByCall<Count>("regexp_count"),
    RowFunctionByCall<Replace<true>>("regexp_replace"),
    RowFunctionByCall<Replace<false>>("regexp_replace_one"),
};

}  // namespace
}  // namespace bulkhead
