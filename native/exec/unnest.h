#pragma once

#include <vector>

#include "exec/operator.h"

namespace bulkhead::plan {

struct Unnest {
  std::vector<uint32_t> columns;
  std::vector<Expr> arguments;
  std::vector<Type> element_types;
  bool is_series = false;
  bool is_outer = false;
  bool gives_position = false;
};

Flow Open(const Unnest& unnest, Opening& opening);

}  // namespace bulkhead::plan
