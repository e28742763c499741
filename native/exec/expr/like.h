#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bulkhead {

inline bool IsUtf8Continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80; }

// A LIKE pattern: `%` is any text, `_` one code point, and a backslash makes the next character ordinary.
// Matching never backtracks over a `%`, so it takes at most text length times pattern length.
class LikePattern {
 public:
  explicit LikePattern(std::string_view pattern);
  [[nodiscard]] bool Matches(std::string_view text) const;

 private:
  // What lies between two `%`: pieces of text, with one `_` between each piece and the next.
  using Segment = std::vector<std::string>;

  std::vector<Segment> segments_;
};

}  // namespace bulkhead
