#include "exec/string_interner.h"

#include <doctest/doctest.h>

#include <array>

#include "test/fragment_fixtures.h"

namespace bulkhead::testing {
namespace {

TEST_CASE("ids stay within the interner's size after it has run out of memory") {
  Host host(1);
  host.query = host.scheduler.StartQuery("test", {.memory_bytes = size_t{1} << 20});
  const std::string huge(size_t{2} << 20, 'a');
  const std::array strings = {StringRef("short"), StringRef(huge)};
  const std::array<StringInterner::Place, 2> places{};
  std::array<uint32_t, 2> ids{};
  uint64_t size = 0;
  const auto intern_twice = [&] {
    StringInterner interner(*host.query, 2);
    CHECK_THROWS(interner.InternInOneShard(strings.data(), places.data(), 2, ids.data()));
    interner.InternInOneShard(strings.data(), places.data(), 1, ids.data());
    size = interner.size();
  };
  CHECK(ErrorOf([&] { host.Run(intern_twice); }).kind() == ErrorKind::kMemoryLimit);
  CHECK(ids[0] == 1);
  CHECK(size == 1);
}

}  // namespace
}  // namespace bulkhead::testing
