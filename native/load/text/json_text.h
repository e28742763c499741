#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "column/string_arena.h"
#include "json/scanner.h"
#include "load/load_limits.h"
#include "load/text/text_format.h"

// Finds values in JSON without converting them. A parser that reads numbers as doubles would lose digits.
namespace bulkhead::load::json {

inline constexpr JsonScanner::Rules kRules{.max_depth = kMaxJsonDepth, .allows_half_surrogates = true};

// Checks that `text` is exactly one value. `visit` gets the text of each member's key (empty in an array) and value.
template <class Visit>
bool Walk(std::string_view text, const Visit& visit) {
  JsonScanner scanner(text, kRules);
  const auto read = [&](std::string_view key) {
    const char* start = scanner.position();
    if (!scanner.Skip()) return false;
    visit(key, std::string_view(start, scanner.position()));
    return true;
  };
  return (scanner.Peek() == '{' || scanner.Peek() == '[' ? scanner.ForEachMember(read) : scanner.Skip()) &&
         scanner.Finish();
}

bool IsValid(std::string_view text);
// For a message: why the text is not valid, and where.
std::string WhyInvalid(std::string_view text);

// The text of the value at `path` inside a valid value.
std::optional<std::string_view> Follow(std::string_view value, std::span<const JsonStep> path);

// The contents of a valid string, given with its quotes. Empty if it has half of a surrogate pair.
std::optional<std::string_view> Unquote(std::string_view quoted, StringArena& arena);

// The index of the quote that ends the string starting at `opening`, or npos. It checks nothing.
size_t ClosingQuote(std::string_view text, size_t opening);

size_t SkipBlanks(std::string_view text, size_t at);

}  // namespace bulkhead::load::json
