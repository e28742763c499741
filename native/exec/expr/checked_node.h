#pragma once

#include <utility>
#include <vector>

#include "common/error.h"
#include "exec/expr/node.h"

namespace bulkhead {

[[noreturn]] inline void ThrowOutOfRange(Type type) {
  throw Error(ErrorKind::kOutOfRange, TypeName(type) + " value is out of range");
}

// A node whose integer result may not fit its type.
class CheckedNode : public Node {
 public:
  CheckedNode(Scope& scope, std::vector<Node*> args, uint32_t own_cost, Type type)
      : Node(scope, std::move(args), own_cost), type_(type), limit_(RangeOf(type)) {}

 protected:
  void RaiseIn(const Rows& rows, const uint8_t* counted) override {
    Node::RaiseIn(rows, counted);
    if (failed_serial_ != rows.serial) return;
    for (uint32_t row = 0; row < rows.count; ++row) {
      if (failures_.data()[row] != 0 && counted[row] != 0) ThrowOutOfRange(type_);
    }
  }

  // `compute(result, in[i]...)` returns false on overflow. Results outside the shape's range fail too.
  template <class T, class Function, class... In>
  T* MapChecked(const Rows& rows, const uint8_t* valid, Function compute, const In*... in) {
    T* out = Output<T>();
    uint8_t* failures = Reserve(failures_, 1);
    const auto min = static_cast<T>(shape_.range.min);
    const auto max = static_cast<T>(shape_.range.max);
    bool any_failed = false;
    for (size_t row = 0, count = rows.count; row < count; ++row) {
      T result = 0;
      const bool fits = compute(result, in[row]...) && result >= min && result <= max;
      const bool failed = !fits && (valid == nullptr || valid[row] != 0);
      out[row] = fits ? result : min;
      failures[row] = failed ? 1 : 0;
      any_failed |= failed;
    }
    if (any_failed) scope_.failed_serial = failed_serial_ = rows.serial;
    return out;
  }

  [[nodiscard]] Range limit() const { return limit_; }

 private:
  Type type_;
  Range limit_;
  Buffer failures_;
  uint64_t failed_serial_ = 0;
};

}  // namespace bulkhead
