#pragma once

#include <span>
#include <vector>

#include "exec/expr/program.h"

namespace bulkhead {

// Makes one 64-bit integer of a row's join keys: equal for equal keys, and NULL if any is. Holds no state.
class KeyWord {
 public:
  // Checks that the two sides' keys are alike.
  KeyWord(std::span<const plan::ColumnInfo> probed, std::span<const plan::ColumnInfo> built);

  // Whether equal words prove equal keys. They do for integers that fit one word together; otherwise it is a hash.
  [[nodiscard]] bool is_exact() const { return is_exact_; }
  // An only key that is exact is its own word.
  Node* Build(Program& program, const std::vector<Node*>& keys) const;

 private:
  bool is_exact_ = true;
  // How many values each key after the first may have.
  std::vector<Int128> spans_;
};

}  // namespace bulkhead
