#include "exec/describe.h"
#include "exec/operators.h"

namespace bulkhead {

Flow OpenProject(const plan::Project& project, Flow input, WorkContext& context) {
  std::vector<plan::ColumnInfo> columns;
  columns.reserve(project.columns.size());
  for (const plan::Expr& expr : project.columns) columns.push_back(Describe(expr, input.columns, context));
  input.columns = std::move(columns);
  input.operators.emplace_back([&project](Pipeline& pipeline) {
    std::vector<Node*> nodes;
    nodes.reserve(project.columns.size());
    for (const plan::Expr& expr : project.columns)
      nodes.push_back(pipeline.program().Compile(expr, pipeline.columns()));
    pipeline.columns() = std::move(nodes);
  });
  return input;
}

}  // namespace bulkhead
