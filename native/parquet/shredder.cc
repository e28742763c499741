#include "parquet/shredder.h"

#include <algorithm>
#include <cstring>

#include "column/lanes.h"
#include "common/error.h"
#include "nested/packed.h"

namespace bulkhead::parquet {
namespace {

using Form = NestedType::Form;

void AddLeaves(const NestedType& type, Leaf leaf, std::vector<Leaf>& leaves) {
  if (type.is_scalar()) {
    leaf.type = type.type;
    leaves.push_back(std::move(leaf));
    return;
  }
  if (type.form != Form::kStruct) {
    leaf.path.emplace_back(type.form == Form::kMap ? kMapGroup : kListGroup);
    ++leaf.max_definition;
    ++leaf.max_repetition;
  }
  for (uint32_t member = 0; member < type.members.size(); ++member) {
    Leaf inner = leaf;
    inner.path.push_back(MemberName(type, member));
    inner.members.push_back(member);
    if (type.form != Form::kMap || member > 0) ++inner.max_definition;
    AddLeaves(type.members[member], std::move(inner), leaves);
  }
}

}  // namespace

std::string MemberName(const NestedType& type, size_t member) {
  if (type.form == Form::kStruct) return type.names[member];
  if (type.form == Form::kArray) return "element";
  return member == 0 ? "key" : "value";
}

std::vector<Leaf> LeavesOf(const std::string& name, const NestedType& type) {
  std::vector<Leaf> leaves;
  AddLeaves(type, {.path = {name}}, leaves);
  return leaves;
}

Shredder::Shredder(WorkContext& context)
    : pacer_(&context),
      values_(context.memory()),
      valid_(context.memory()),
      definitions_(context.memory()),
      repetitions_(context.memory()) {}

Levels Shredder::Shred(const NestedType& type, const Leaf& leaf, FlatColumn column, uint32_t rows) {
  leaf_ = &leaf;
  width_ = LaneBytes(LaneOf(leaf.type));
  values_.Resize(0);
  for (Array<uint8_t>* levels : {&valid_, &definitions_, &repetitions_}) levels->Resize(0);
  for (uint32_t row = 0; row < rows; ++row) {
    const bool is_null = column.valid != nullptr && column.valid[row] == 0;
    Walk(type, is_null ? std::nullopt : std::optional(ValuesOf<StringRef>(column)[row].view()), {0, 1, 0, 0});
  }
  return {valid_.data(),
          valid_.size(),
          {definitions_.data(), leaf.max_definition},
          {repetitions_.data(), leaf.max_repetition}};
}

// The place's definition is the one that a value which is not NULL has.
void Shredder::Walk(const NestedType& type, std::optional<std::string_view> value, Place place) {
  if (!value) --place.definition;
  if (!value || type.is_scalar()) return Emit(value, place);
  const uint32_t member = leaf_->members[place.step++];
  if (type.form == Form::kStruct) {
    ++place.definition;
    return Walk(type.members[member], packed::FieldOf(*value, member), place);
  }
  if (value->empty()) return Emit(std::nullopt, place);
  const bool is_key = type.form == Form::kMap && member == 0;
  packed::List list(*value);
  if (type.form == Form::kMap) list = is_key ? packed::Map(*value).keys : packed::Map(*value).values;
  if (list.empty()) packed::ThrowDamaged();
  if (is_key && list.has_nulls()) throw Error(ErrorKind::kBadValue, "Parquet cannot hold a MAP with a NULL key");
  place.definition += is_key ? 1 : 2;
  ++place.lists;
  for (uint32_t index = 0; index < list.size(); ++index) {
    Walk(type.members[member], list.Get(index), place);
    place.repetition = place.lists;
  }
}

void Shredder::Emit(std::optional<std::string_view> value, Place place) {
  pacer_.Step();
  *valid_.Extend(1) = value ? 1 : 0;
  *definitions_.Extend(1) = place.definition;
  *repetitions_.Extend(1) = place.repetition;
  char* out = values_.Extend(width_);
  if (!value) {
    std::fill_n(out, width_, 0);
  } else if (leaf_->type.is_string()) {
    StoreUnaligned(out, StringRef(*value));
  } else {
    if (value->size() != width_) packed::ThrowDamaged();
    std::memcpy(out, value->data(), width_);
  }
}

}  // namespace bulkhead::parquet
