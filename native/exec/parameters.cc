#include "exec/parameters.h"

namespace bulkhead {

const plan::Filter& Parameters::Fill(const plan::ParameterFilter& filter) {
  const std::lock_guard lock(mutex_);
  if (const auto known = filled_.find(&filter); known != filled_.end()) return known->second;
  plan::Filter filled{filter.predicate};
  Substitute(filled.predicate);
  return filled_.emplace(&filter, std::move(filled)).first->second;
}

void Parameters::Substitute(plan::Expr& expr) const {
  for (plan::Expr& operand : expr.args) Substitute(operand);
  if (expr.op != plan::Op::kLiteral || expr.column == 0) return;
  plan::Require(expr.column <= values_.size(), "a parameter is missing");
  expr.literal = values_[std::exchange(expr.column, 0) - 1];
}

Flow plan::Open(const ParameterFilter& filter, Opening& opening) {
  auto* parameters = dynamic_cast<Parameters*>(&opening.run().sources);
  plan::Require(parameters != nullptr, "it has no parameters");
  return OpenFilter(parameters->Fill(filter), opening.Input());
}

}  // namespace bulkhead
