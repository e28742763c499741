#include <doctest/doctest.h>

#include <memory>
#include <string>
#include <vector>

#include "common/error.h"
#include "nested/converter.h"
#include "nested/order_key.h"
#include "nested/printer.h"
#include "test/fuzzing.h"

namespace bulkhead::packed {
namespace {

constexpr std::string_view kType = "ARRAY<STRUCT<a:MAP<STRING,ARRAY<DECIMAL(20,2)>>,`b``c`:DATETIME(3),d:FLOAT>>";
constexpr std::string_view kText =
    R"([{"a":{"k\n":[1.50, null], "l":[]}, "b`c":"2024-01-31 09:30:00.250", "d":-1.5}, null, )"
    R"({"a":null, "b`c":null, "d":0}])";

class Unlimited final : public MemoryAccount {
 public:
  void Reserve(size_t /*bytes*/) override {}
  void Release(size_t /*bytes*/) noexcept override {}
};

TEST_CASE("damaged nested values and their text are read within their bytes") {
  const MemoryAccountPtr memory = std::make_shared<Unlimited>();
  const NestedType type = NestedType::Parse(kType);
  Converter converter(type, Converter::Rules::kTry, memory, nullptr);
  Printer printer(Printer::Style::kDoris, memory, nullptr);
  const std::string whole(converter.Parse(kText).value_or(""));
  REQUIRE(printer.Print(type, whole) == kText);

  testing::ForEachSeed([&](std::mt19937_64& random) {
    // In an allocation of its own size, so that the sanitizer sees a read past its end.
    const auto damaged = [&](std::string_view bytes) {
      std::vector<char> copy(bytes.begin(), bytes.end() - (random() % 4 == 0 ? random() % bytes.size() : 0));
      testing::ChangeByte(random, copy, copy.size());
      return copy;
    };
    size_t refused = 0;
    for (int trial = 0; trial < 5000; ++trial) {
      const std::vector<char> text = damaged(kText);
      if (const auto parsed = converter.Parse({text.data(), text.size()})) {
        const std::string value(*parsed);
        CHECK(converter.Parse(printer.Print(type, value)) == value);
      }
      const std::vector<char> bytes = damaged(whole);
      try {
        Array<char> key(memory);
        AppendOrderKey(type, std::string_view(bytes.data(), bytes.size()), key);
        printer.Print(type, {bytes.data(), bytes.size()});
        converter.Convert(type, {bytes.data(), bytes.size()});
      } catch (const Error& error) {
        CHECK(error.kind() == ErrorKind::kBadData);
        ++refused;
      }
    }
    CHECK(refused > 0);
  });
}

}  // namespace
}  // namespace bulkhead::packed
