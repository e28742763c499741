#include "binding/plan/plan_reader.h"
#include "binding/values.h"
#include "exec/operators.h"
#include "exec/parameters.h"

namespace bulkhead::binding {
namespace {

plan::Node ReadScan(Napi::Value scan, PlanReader& /*reader*/) {
  return {plan::Scan{ToUint32(Field(scan, "table")), ToVector(Field(scan, "columns"), ToUint32)}, {}};
}

plan::Node ReadReceive(Napi::Value receive, PlanReader& /*reader*/) {
  return {plan::Receive{ToUint32(Field(receive, "exchange"))}, {}};
}

plan::Node ReadValues(Napi::Value values, PlanReader& reader) {
  return {plan::Values{ToVector(Field(values, "types"), ToType), ToUint64(Field(values, "rows")),
                       reader.ReadExprs(Field(values, "cells"))},
          {}};
}

plan::Node ReadFilter(Napi::Value filter, PlanReader& reader) {
  bool has_parameters = false;
  plan::Expr predicate = reader.ReadExpr(Field(filter, "predicate"), has_parameters);
  if (has_parameters) return {plan::ParameterFilter{std::move(predicate)}, {}};
  return {plan::Filter{std::move(predicate)}, {}};
}

plan::Node ReadProject(Napi::Value project, PlanReader& reader) {
  return {plan::Project{reader.ReadExprs(Field(project, "columns"))}, {}};
}

plan::Node ReadLimit(Napi::Value limit, PlanReader& /*reader*/) {
  return {plan::Limit{ToUint64(Field(limit, "offset")), ToUint64(Field(limit, "count"))}, {}};
}

plan::Node ReadConcat(Napi::Value /*concat*/, PlanReader& /*reader*/) { return {plan::Concat{}, {}}; }

const OperatorReaders kReaders{{"scan", ReadScan},     {"receive", ReadReceive}, {"values", ReadValues},
                               {"filter", ReadFilter}, {"project", ReadProject}, {"limit", ReadLimit},
                               {"concat", ReadConcat}};

}  // namespace
}  // namespace bulkhead::binding
