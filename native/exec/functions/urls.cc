// The parts of a URL.
#include "common/text_cursor.h"
#include "exec/functions/text.h"

namespace bulkhead {
namespace {

// In the order of URL_PARTS in src/fe/sql/functions/pattern.ts.
enum Part : uint8_t { kProtocol, kUserinfo, kAuthority, kHost, kPort, kPath, kFile, kQuery, kRef };

template <char... kStops>
Text Before(Text text) {
  return {text.begin(), std::ranges::find_if(text, [](char byte) { return ((byte == kStops) || ...); })};
}

MaybeText After(Text text, size_t place) {
  return place == kNowhere ? std::nullopt : MaybeText(text.substr(place + 1));
}

MaybeText QueryOf(Text url) {
  url = url.substr(0, url.find('#'));
  return After(url, url.find('?'));
}

MaybeText PartOf(Call& /*call*/, Text url, int64_t part) {
  const Text protocol = Before<':', '/', '?', '#'>(url);
  url.remove_prefix(protocol.size());
  if (protocol.empty() || !url.starts_with("://")) return std::nullopt;
  url.remove_prefix(3);
  const Text authority = Before<'/', '?', '#'>(url);
  url.remove_prefix(authority.size());
  switch (part) {
    case kProtocol:
      return protocol;
    case kUserinfo:
      return authority.find('@') == kNowhere ? std::nullopt : MaybeText(authority.substr(0, authority.rfind('@')));
    case kAuthority:
      return authority;
    case kHost: {
      const Text host = After(authority, authority.rfind('@')).value_or(authority);
      const size_t bracket = host.starts_with('[') ? host.find(']') : kNowhere;
      return bracket == kNowhere ? Before<':'>(host) : host.substr(0, bracket + 1);
    }
    case kPort: {
      const MaybeText port = After(authority, authority.rfind(':'));
      return port && !port->empty() && std::ranges::all_of(*port, IsDigit) ? port : std::nullopt;
    }
    case kPath:
      return Before<'?', '#'>(url);
    case kFile:
      return Before<'#'>(url);
    case kQuery:
      return QueryOf(url);
    case kRef:
      return After(url, url.find('#'));
    default:
      return std::nullopt;
  }
}

MaybeText ParameterOf(Call& call, Text query, Text name) {
  for (MaybeText rest = query; rest; rest = After(*rest, rest->find('&'))) {
    call.CountWork(name.size() + 4);
    if (rest->starts_with(name) && rest->substr(name.size()).starts_with('=')) {
      return Before<'&'>(rest->substr(name.size() + 1));
    }
  }
  return std::nullopt;
}

// Unlike PARSE_URL, these two take a URL with no `//`, and give the empty string for what they do not find.
Text SchemeOf(Call& /*call*/, Text url) {
  const auto is_of_scheme = [](char byte) {
    return std::isalnum(byte) != 0 || byte == '+' || byte == '-' || byte == '.';
  };
  const Text scheme(url.begin(), std::ranges::find_if_not(url, is_of_scheme));
  return url.substr(scheme.size()).starts_with(':') && std::isalpha(url[0]) != 0 ? scheme : Text();
}

template <bool kKeepsWww>
Text DomainOf(Call& call, Text url) {
  const size_t scheme = SchemeOf(call, url).size();
  if (url.substr(scheme).starts_with("://")) url.remove_prefix(scheme + 1);
  if (url.starts_with("//")) url.remove_prefix(2);
  const Text authority = Before<'/', '?', '#'>(url);
  const Text host = Before<':'>(After(authority, authority.rfind('@')).value_or(authority));
  const size_t dot = host.rfind('.');
  if (dot == kNowhere || dot + 1 == host.size() || host.find(' ') != kNowhere) return {};
  return !kKeepsWww && host.starts_with("www.") ? host.substr(4) : host;
}

const ScalarFunctions kFunctions{
    RowFunction<KernelOf<SchemeOf>>("protocol", kPerByte),
    RowFunction<KernelOf<DomainOf<true>>>("domain", kPerByte),
    RowFunction<KernelOf<DomainOf<false>>>("domain_without_www", kPerByte),
    RowFunction<KernelOf<PartOf>>("url_part", kPerByte),
    RowFunction<KernelOf<ParameterOf>>("query_parameter", kPerByte),
    RowFunction<decltype([](Call& call, Text url, Text name) {
      const MaybeText query = QueryOf(url);
      return query ? ParameterOf(call, *query, name).value_or(Text()) : Text();
    })>("extract_url_parameter", kPerByte),
};

}  // namespace
}  // namespace bulkhead
