// Functions that make JSON. The documents that they take are compact, and so are those that they give.
#include <span>

#include "exec/functions/json_documents.h"
#include "json/strings.h"

namespace bulkhead {
namespace {

struct Quote : BuildingKernel {
  using BuildingKernel::BuildingKernel;

  MaybeText operator()(Call& call, Text text) {
    out.Clear();
    AppendQuoted(call, text, out);
    if (out.size() > text.size() + kMaxStringGrowthBytes) return FailToGrow(call, "json_quote");
    return out.MoveTo(call);
  }
};

// Starts a member of the object or array that `out` ends in.
void StartMember(Text quoted_key, TextBuilder& out) {
  if (!out.view().ends_with('{') && !out.view().ends_with('[')) out.Append(',');
  out.Append(quoted_key);
  if (!quoted_key.empty()) out.Append(':');
}

char ClosingOf(char opening) { return opening == '{' ? '}' : ']'; }

enum class Change : uint8_t { kSet, kInsert, kReplace, kRemove };

class Editor : protected BuildingKernel {
 public:
  Editor(const plan::Expr& call, WorkContext& context) : BuildingKernel(call, context), argument_(call.args[1]) {}

 protected:
  // The document is unchanged where the change does not apply.
  MaybeText Edit(Call& call, Text document, Text steps, Change change, Text value) {
    path_ = argument_.Read(steps);
    const MaybeText whole = ValidJson(call, document);
    if (!whole || (path_.empty() && change == Change::kRemove)) return std::nullopt;
    out.Clear();
    Text target = *whole;
    for (std::span<const JsonPathStep> rest = path_; !rest.empty(); rest = rest.subspan(1)) {
      const JsonPathStep& step = rest.front();
      if (target[0] != step.opening) return whole;
      const int64_t count = CountMembers(call, target);
      const int64_t index = step.index < 0 ? count + step.index : step.index;
      const Text member = MemberOf(call, target, step, index);
      if (member.empty()) {
        const bool adds =
            (change == Change::kSet || change == Change::kInsert) && (step.opening == '{' || index == count);
        if (!adds || std::ranges::any_of(rest.subspan(1), &JsonPathStep::index)) return whole;
        return Spliced(call, *whole, target.substr(target.size() - 1, 0), value.size(),
                       [&] { Add(call, rest, value); });
      }
      if (rest.size() == 1 && change != Change::kInsert) {
        return Spliced(call, *whole, target, value.size(), [&] { Rewrite(call, target, member, value); });
      }
      target = member;
    }
    if (change == Change::kInsert) return whole;
    return Spliced(call, *whole, target, value.size(), [&] { AppendCompact(call, value, out); });
  }

 private:
  static Text MemberOf(Call& call, Text container, const JsonPathStep& step, int64_t index) {
    Text member;
    AllMembers(call, container, [&](Text key, Text value) {
      if (key.empty() ? index-- == 0 : JsonStringIs(key, step.key)) member = value;
      return member.empty();
    });
    return member;
  }

  // With what `write` appends in place of `part`.
  template <class Writer>
  MaybeText Spliced(Call& call, Text whole, Text part, size_t value_bytes, Writer write) {
    out.Append(Text(whole.begin(), part.begin()));
    write();
    out.Append(Text(part.end(), whole.end()));
    if (out.size() > std::max(whole.size(), value_bytes) + kMaxStringGrowthBytes) return FailToGrow(call, "JSON");
    return out.MoveTo(call);
  }

  // A new member, inside as many new containers as the path needs.
  void Add(Call& call, std::span<const JsonPathStep> path, Text value) {
    StartMember({}, out);
    if (path.front().opening == '{') {
      AppendQuoted(call, path.front().key, out);
      out.Append(':');
    }
    if (path.size() == 1) return AppendCompact(call, value, out);
    out.Append(path[1].opening);
    Add(call, path.subspan(1), value);
    out.Append(ClosingOf(path[1].opening));
  }

  // Copies a container with `replacement`, if any, for a member. Other members with its key are left out.
  void Rewrite(Call& call, Text container, Text member, Text replacement) {
    out.Append(container.front());
    AllMembers(call, container, [&](Text key, Text value) {
      if (value.data() == member.data()) {
        if (!replacement.empty()) StartMember(key, out);
        AppendCompact(call, replacement, out);
      } else if (key.empty() || !JsonStringIs(key, path_.back().key)) {
        StartMember(key, out);
        out.Append(value);
      }
      return true;
    });
    out.Append(container.back());
  }

  JsonPathArgument argument_;
  std::span<const JsonPathStep> path_;
};

template <Change kChange>
struct Put : Editor {
  using Editor::Editor;

  MaybeText operator()(Call& call, Text document, Text path, Text value) {
    const MaybeText valid = ValidJson(call, value);
    return valid ? Edit(call, document, path, kChange, *valid) : std::nullopt;
  }
};

struct Remove : Editor {
  using Editor::Editor;

  MaybeText operator()(Call& call, Text document, Text path) { return Edit(call, document, path, Change::kRemove, {}); }
};

class MergePatch : BuildingKernel {
 public:
  using BuildingKernel::BuildingKernel;

  MaybeText operator()(Call& call, Text document, Text patch) {
    const MaybeText original = ValidJson(call, document);
    const MaybeText changes = ValidJson(call, patch);
    if (!original || !changes) return std::nullopt;
    out.Clear();
    if (!Merge(call, *original, *changes, 0)) {
      return call.Fail(ErrorKind::kLimitExceeded,
                       "JSON_MERGE_PATCH looks " + std::to_string(kMaxJsonLevels) + " levels deep");
    }
    if (out.size() > std::max(document.size(), patch.size()) + kMaxStringGrowthBytes) {
      return FailToGrow(call, "json_merge_patch");
    }
    return out.MoveTo(call);
  }

 private:
  static Text MemberOf(Call& call, Text object, Text wanted) {
    Text member;
    AllMembers(call, object, [&](Text key, Text value) {
      if (key == wanted) member = value;
      return member.empty();
    });
    return member;
  }

  // False if the patch is too deep.
  bool Merge(Call& call, Text original, Text patch, size_t level) {
    if (!patch.starts_with('{')) {
      out.Append(patch);
      return true;
    }
    if (level == kMaxJsonLevels) return false;
    if (!original.starts_with('{')) original = "{}";
    out.Append('{');
    AllMembers(call, original, [&](Text key, Text value) {
      if (!MemberOf(call, patch, key).empty()) return true;
      StartMember(key, out);
      out.Append(value);
      return true;
    });
    const bool is_whole = AllMembers(call, patch, [&](Text key, Text value) {
      if (value == "null") return true;
      StartMember(key, out);
      return Merge(call, value.starts_with('{') ? MemberOf(call, original, key) : Text(), value, level + 1);
    });
    out.Append('}');
    return is_whole;
  }
};

const ScalarFunctions kFunctions{
    RowFunction<Quote>("json_quote", kPerByteMayFail),
    RowFunction<decltype([](Call& call, MaybeText key) -> MaybeText {
      return key ? key : call.Fail(ErrorKind::kInvalid, "A JSON key cannot be NULL");
    })>("json_object_key", kPerByteMayFail),
    RowFunction<decltype([](Call&, bool truth) { return Text(truth ? "true" : "false"); })>("json_boolean"),
    RowFunction<Put<Change::kSet>>("json_set", kCostlyMayFail),
    RowFunction<Put<Change::kInsert>>("json_insert", kCostlyMayFail),
    RowFunction<Put<Change::kReplace>>("json_replace", kCostlyMayFail),
    RowFunction<Remove>("json_remove", kCostly),
    RowFunction<MergePatch>("json_merge_patch", kCostlyMayFail),
};

}  // namespace
}  // namespace bulkhead
