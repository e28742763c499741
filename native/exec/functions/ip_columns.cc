// The types IPV4 and IPV6, whose values are text.
#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "exec/functions/text.h"

namespace bulkhead {
namespace {

// An IPv4 address is the last four bytes, after the prefix that maps it into IPv6.
using Address = std::array<char, 16>;
constexpr size_t kIpv4Start = 12;

bool IsIpv6(Text text) { return text.find(':') != kNowhere; }

std::optional<Address> Parse(Text text) {
  std::array<char, INET6_ADDRSTRLEN> ended{};
  if (text.size() >= ended.size() || text.find('\0') != kNowhere) return std::nullopt;
  std::ranges::copy(text, ended.begin());
  Address address{};
  address[kIpv4Start - 2] = address[kIpv4Start - 1] = '\xff';
  const int status = IsIpv6(text) ? inet_pton(AF_INET6, ended.data(), address.data())
                                  : inet_pton(AF_INET, ended.data(), &address[kIpv4Start]);
  return status == 1 ? std::optional(address) : std::nullopt;
}

MaybeText UsualText(Call& call, Text text, int64_t version) {
  const std::optional<Address> address = Parse(text);
  if (!address || (version == 4 && IsIpv6(text))) return std::nullopt;
  if (version == 4) return text;
  std::array<char, INET6_ADDRSTRLEN> usual{};
  return call.Keep(inet_ntop(AF_INET6, address->data(), usual.data(), usual.size()));
}

MaybeText KeyOf(Call& call, Text text) {
  const std::optional<Address> address = Parse(text);
  return address ? MaybeText(call.Keep({address->data(), address->size()})) : std::nullopt;
}

MaybeText TextOfBytes(Call& call, Text bytes) {
  if (bytes.size() != sizeof(in6_addr) && bytes.size() != sizeof(in_addr)) return std::nullopt;
  std::array<char, INET6_ADDRSTRLEN> text{};
  return call.Keep(
      inet_ntop(bytes.size() == sizeof(in_addr) ? AF_INET : AF_INET6, bytes.data(), text.data(), text.size()));
}

const ScalarFunctions kFunctions{
    RowFunction<KernelOf<TextOfBytes>>("inet6_ntoa", kPerByte),
    RowFunction<KernelOf<UsualText>>("address_text", kPerByte),
    RowFunction<KernelOf<KeyOf>>("address_key", kPerByte),
};

}  // namespace
}  // namespace bulkhead
