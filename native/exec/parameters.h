#pragma once

#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "exec/operators.h"

namespace bulkhead {
namespace plan {

// A filter whose literals with a `column` above 0 stand for the run's parameter of that number.
struct ParameterFilter {
  Expr predicate;
};

// The run's SourceFactory must also be its Parameters.
Flow Open(const ParameterFilter& filter, Opening& opening);

}  // namespace plan

// The values of one run, which let many runs share one plan. Safe from any thread.
class Parameters {
 public:
  explicit Parameters(std::vector<plan::Literal> values) : values_(std::move(values)) {}

  // The result lives as long as this does. Throws Error(kInvalid) if a value is missing.
  const plan::Filter& Fill(const plan::ParameterFilter& filter);

 private:
  void Substitute(plan::Expr& expr) const;

  const std::vector<plan::Literal> values_;
  std::mutex mutex_;
  std::map<const plan::ParameterFilter*, plan::Filter> filled_;
};

}  // namespace bulkhead
