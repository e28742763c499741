#include "binding/plan/plan_reader.h"
#include "binding/values.h"
#include "exec/unnest.h"

namespace bulkhead::binding {
namespace {

plan::Node ReadUnnest(Napi::Value unnest, PlanReader& reader) {
  return {plan::Unnest{ToVector(Field(unnest, "columns"), ToUint32), reader.ReadExprs(Field(unnest, "arguments")),
                       ToVector(Field(unnest, "elementTypes"), ToType), ToBool(Field(unnest, "isSeries")),
                       ToBool(Field(unnest, "isOuter")), ToBool(Field(unnest, "givesPosition"))},
          {}};
}

const OperatorReaders kReaders{{"unnest", ReadUnnest}};

}  // namespace
}  // namespace bulkhead::binding
