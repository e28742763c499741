// Making, reading and converting ARRAY, MAP and STRUCT values. src/fe/sql/typing/nested.ts makes the calls.
#include "exec/expr/element_function.h"
#include "exec/functions/forms.h"
#include "exec/functions/size_limited.h"
#include "nested/converter.h"
#include "nested/map_builder.h"
#include "nested/order_key.h"
#include "nested/printer.h"

namespace bulkhead {
namespace {

using packed::Converter;

Text Copied(Call& call, Text text) { return Kept(call, text.begin(), text.end()); }

template <class T>
struct ElementBytes {
  Text operator()(Call& call, T value) {
    element.emplace(LaneOf(call.arg_type(0)), value);
    return std::is_same_v<T, Text> ? element->bytes() : Copied(call, element->bytes());
  }
  std::optional<packed::Element> element;
};

template <class T>
class MakeList {
 public:
  MakeList(const plan::Expr& call, WorkContext& context)
      : lane_(call.args.empty() ? Lane::kString : LaneOf(call.args[0].type)), builder_(context.memory()) {}

  Text operator()(Call& call, Rest<T> elements) {
    builder_.Start(lane_);
    for (size_t index = 0; index < elements.size(); ++index) builder_.Add(elements[index]);
    call.CountWork(builder_.bytes());
    return builder_.Finish(call);
  }

 private:
  Lane lane_;
  packed::Builder builder_;
};

template <class T>
using MakeLimitedList = SizeLimited<MakeList<T>>;

class MakeMap {
 public:
  MakeMap(const plan::Expr& /*call*/, WorkContext& context) : builder_(context.memory()), pacer_(&context) {}
  Text operator()(Call& call, Text keys, Text values) { return Copied(call, builder_.Make(keys, values, pacer_)); }

 private:
  packed::MapBuilder builder_;
  packed::Pacer pacer_;
};

template <class T>
struct StructField {
  std::optional<T> operator()(Call& /*call*/, Text value, int64_t index) const {
    const std::optional<Text> bytes = packed::FieldOf(value, static_cast<uint32_t>(index));
    return bytes ? std::optional(packed::Decode<T>(*bytes)) : std::nullopt;
  }
};

template <class T>
struct ArrayElement {
  std::optional<T> operator()(Call& /*call*/, Text array, int64_t position) const {
    const packed::List list(array);
    const auto index = static_cast<uint64_t>(position < 0 ? position + list.size() : position - 1);
    return index < list.size() ? list.Get<T>(index) : std::nullopt;
  }
};

template <class T>
struct MapElement {
  std::optional<T> operator()(Call& /*call*/, Text value, Text key) const {
    const packed::Map map(value);
    const std::optional<uint32_t> index = map.keys.Find(key);
    return index ? map.values.Get<T>(*index) : std::nullopt;
  }
};

template <packed::Printer::Style kStyle>
class Print {
 public:
  Print(const plan::Expr& call, WorkContext& context)
      : type_(NestedTypeOf(call.args[1])), printer_(kStyle, context.memory(), &context) {}
  Text operator()(Call& call, Text value, Text /*type*/) { return Copied(call, printer_.Print(type_, value)); }

 private:
  NestedType type_;
  packed::Printer printer_;
};

class OrderKey {
 public:
  OrderKey(const plan::Expr& call, WorkContext& context) : type_(NestedTypeOf(call.args[1])), key_(context.memory()) {}

  Text operator()(Call& call, Text value, Text /*type*/) {
    key_.Resize(0);
    AppendOrderKey(type_, value, key_);
    return Kept(call, key_.begin(), key_.end());
  }

 private:
  NestedType type_;
  Array<char> key_;
};

// From text if the first type is a scalar's.
template <Converter::Rules kRules>
class Cast {
 public:
  Cast(const plan::Expr& call, WorkContext& context)
      : from_(NestedTypeOf(call.args[1])),
        to_(NestedTypeOf(call.args[2])),
        converter_(to_, kRules, context.memory(), &context) {}

  std::optional<Text> operator()(Call& call, Text value, Text /*from*/, Text to) {
    const std::optional<Text> result = from_.is_scalar() ? converter_.Parse(value) : converter_.Convert(from_, value);
    if (result) return Copied(call, *result);
    if (kRules == Converter::Rules::kTry || converter_.fault().empty()) return std::nullopt;
    return call.Fail(ErrorKind::kBadValue, "Cannot convert a value to " + std::string(to) + ": " + converter_.fault());
  }

 private:
  NestedType from_;
  NestedType to_;
  Converter converter_;
};

template <uint32_t kCost>
struct Fallible {
  FunctionTraits operator()() const { return {.cost = kCost, .may_fail = true}; }
};

const ScalarFunctions kFunctions{
    ElementFunction<ElementBytes, 0>("element_bytes"),
    ElementFunction<MakeLimitedList, 0, Fallible<40>>("make_list"),
    RowFunction<SizeLimited<MakeMap>, Fallible<80>>("make_map"),
    ElementFunction<StructField, kByResult, Costs<12>>("struct_field"),
    ElementFunction<ArrayElement, kByResult, Costs<12>>("array_element"),
    ElementFunction<MapElement, kByResult, Costs<40>>("map_element"),
    RowFunction<SizeLimited<Print<packed::Printer::Style::kDoris>>, Fallible<200>>("nested_text"),
    RowFunction<SizeLimited<Print<packed::Printer::Style::kJson>>, Fallible<200>>("nested_json"),
    RowFunction<OrderKey, Costs<80>>("nested_key"),
    RowFunction<SizeLimited<Cast<Converter::Rules::kCast>>, Fallible<200>>("cast_nested"),
    RowFunction<SizeLimited<Cast<Converter::Rules::kTry>>, Fallible<200>>("try_cast_nested"),
    RowFunction<SizeLimited<Cast<Converter::Rules::kStore>>, Fallible<200>>("store_nested"),
};

}  // namespace
}  // namespace bulkhead
