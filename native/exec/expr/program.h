#pragma once

#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "exec/expr/node.h"
#include "exec/plan.h"

namespace bulkhead {

// Turns checked expressions into nodes, and owns them. Equal subexpressions share one node. Used by one thread.
class Program {
 public:
  explicit Program(WorkContext& context) : scope_{context} {}

  Scope& scope() { return scope_; }

  // `inputs` are the nodes that COLUMN refers to.
  Node* Compile(const plan::Expr& expr, std::span<Node* const> inputs);
  // The operands of a top-level AND, in order, with bounds on one value merged.
  std::vector<Node*> CompileConjuncts(const plan::Expr& predicate, std::span<Node* const> inputs);

  // `node`, or one that computes it once for each value of its only column.
  Node* Tabulated(Node* node);

  template <class Kind, class... Arguments>
  Node* Make(Arguments&&... arguments) {
    return nodes_.emplace_back(std::make_unique<Kind>(scope_, std::forward<Arguments>(arguments)...)).get();
  }

 private:
  Node* Build(const plan::Expr& expr, std::span<Node* const> inputs);
  void BuildConjuncts(const plan::Expr& predicate, std::span<Node* const> inputs, std::vector<Node*>& conjuncts);

  Scope scope_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::unordered_map<std::string, Node*> by_signature_;
  std::unordered_map<Node*, Node*> tabulated_;
};

}  // namespace bulkhead
