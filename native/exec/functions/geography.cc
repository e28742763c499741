// Points, circles and polygons on the globe. A shape is its well-known text, and an edge is the shortest way.
#include <charconv>
#include <cmath>
#include <numbers>

#include "column/text_values.h"
#include "column/value_text.h"
#include "common/text_cursor.h"
#include "exec/functions/text.h"

namespace bulkhead {
namespace {

// As in Doris.
constexpr double kEarthRadiusMetres = 6'371'010;
constexpr double kRadiansPerDegree = std::numbers::pi / 180;
// In radians: well under a micrometre.
constexpr double kOnEdge = 1e-14;
// Checking that no edges cross takes the square of this.
constexpr size_t kMostVertices = 10'000;

struct Vector {
  double x;
  double y;
  double z;

  Vector operator+(Vector other) const { return {x + other.x, y + other.y, z + other.z}; }
  Vector operator-(Vector other) const { return {x - other.x, y - other.y, z - other.z}; }
  [[nodiscard]] double Dot(Vector other) const { return x * other.x + y * other.y + z * other.z; }
  [[nodiscard]] Vector Cross(Vector other) const {
    return {y * other.z - z * other.y, z * other.x - x * other.z, x * other.y - y * other.x};
  }
};

struct Place {
  double longitude;
  double latitude;

  bool operator==(const Place&) const = default;
  [[nodiscard]] bool is_valid() const { return std::fabs(longitude) <= 180 && std::fabs(latitude) <= 90; }
  [[nodiscard]] Vector Up() const {
    const double across = std::cos(latitude * kRadiansPerDegree);
    return {across * std::cos(longitude * kRadiansPerDegree), across * std::sin(longitude * kRadiansPerDegree),
            std::sin(latitude * kRadiansPerDegree)};
  }
  [[nodiscard]] Vector East() const {
    return {-std::sin(longitude * kRadiansPerDegree), std::cos(longitude * kRadiansPerDegree), 0};
  }
};

double MetresBetween(Place from, Place to) {
  const double first = from.latitude * kRadiansPerDegree;
  const double second = to.latitude * kRadiansPerDegree;
  const double north = std::sin((second - first) / 2);
  const double east = std::sin((to.longitude * kRadiansPerDegree - from.longitude * kRadiansPerDegree) / 2);
  const double haversine = north * north + east * east * std::cos(first) * std::cos(second);
  return 2 * std::asin(std::sqrt(std::min(haversine, 1.0))) * kEarthRadiusMetres;
}

class Shape {
 public:
  enum Kind : uint8_t { kNone, kPoint, kCircle, kPolygon };

  explicit Shape(const MemoryAccountPtr& memory) : edges_(memory), read_(memory) {}

  // kNone unless the text is a valid shape. The last polygon is not read again.
  Kind Read(Call& call, Text text) {
    if (kind_ == kPolygon && text == Text(read_.data(), read_.size())) return kind_;
    kind_ = kNone;
    rest_ = text;
    const Kind kind = TakeShape(call);
    if (!TrimBlanks(rest_).empty()) return kNone;
    read_.Resize(kind == kPolygon ? text.size() : 0);
    text.copy(read_.data(), read_.size());
    return kind_ = kind;
  }

  [[nodiscard]] Place place() const { return place_; }

  bool Contains(Call& call, Place place) const {
    if (kind_ == kPoint) return place == place_;
    if (kind_ == kCircle) return MetresBetween(place_, place) <= radius_metres_;
    const Vector up = place.Up();
    if (up.Dot(middle_) <= 0) return false;
    // Going east from the place to its antipode, which is outside, crosses an odd number of edges if it is inside.
    const Vector east = place.East();
    const Vector north = up.Cross(east);
    bool is_inside = false;
    call.CountWork(edges_.size());
    for (const Edge& edge : edges_) {
      const double from_x = edge.from.Dot(east);
      const double from_y = edge.from.Dot(north);
      const double to_x = edge.to.Dot(east);
      const double to_y = edge.to.Dot(north);
      const double turn = from_x * to_y - from_y * to_x;
      const bool is_in_line = std::fabs(turn) <= kOnEdge * (std::fabs(to_x - from_x) + std::fabs(to_y - from_y));
      if (is_in_line && from_x * to_x + from_y * to_y <= turn * turn + kOnEdge * kOnEdge && edge.from.Dot(up) > 0)
        return false;
      if ((from_y > 0) != (to_y > 0) && (turn > 0) == (to_y > 0)) is_inside = !is_inside;
    }
    return is_inside;
  }

 private:
  struct Edge {
    Vector from;
    Vector to;

    // Whether the other's ends lie on the two sides of this one's great circle.
    [[nodiscard]] bool Parts(const Edge& other) const {
      const Vector normal = from.Cross(to - from);
      const double margin = kOnEdge * (std::fabs(normal.x) + std::fabs(normal.y) + std::fabs(normal.z));
      const double one = normal.Dot(other.from);
      const double another = normal.Dot(other.to);
      return std::min(one, another) < -margin && std::max(one, another) > margin;
    }
  };

  bool Take(Text word) {
    rest_ = TrimBlanks(rest_);
    if (!EqualsIgnoringCase(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  bool TakeNumber(double& number) {
    rest_ = TrimBlanks(rest_);
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), number);
    rest_ = {end, rest_.end()};
    return error == std::errc();
  }

  bool TakePlace() { return TakeNumber(place_.longitude) && TakeNumber(place_.latitude) && place_.is_valid(); }

  Kind TakeShape(Call& call) {
    if (Take("POINT")) return Take("(") && TakePlace() && Take(")") ? kPoint : kNone;
    if (Take("CIRCLE")) {
      const bool is_read =
          Take("(") && Take("(") && TakePlace() && Take(")") && Take(",") && TakeNumber(radius_metres_) && Take(")");
      return is_read && radius_metres_ >= 0 ? kCircle : kNone;
    }
    if (Take("LINESTRING") || Take("MULTI") || Take("GEOMETRYCOLLECTION"))
      call.Fail(ErrorKind::kNotSupported, "Of shapes, only POINT, POLYGON and CIRCLE are supported");
    if (!Take("POLYGON") || !Take("(")) return kNone;
    edges_.Resize(0);
    do {
      if (!TakeRing(call)) return kNone;
    } while (Take(","));
    return Take(")") && IsSound(call) ? kPolygon : kNone;
  }

  bool TakeRing(Call& call) {
    if (!Take("(") || !TakePlace()) return false;
    const Place start = place_;
    const size_t before = edges_.size();
    for (Place last = start; Take(","); last = place_) {
      call.CountWork(64);
      if (!TakePlace()) return false;
      if (edges_.size() == kMostVertices) {
        call.Fail(ErrorKind::kLimitExceeded, "A polygon has at most " + std::to_string(kMostVertices) + " vertices");
        return false;
      }
      if (place_ != last) *edges_.Extend(1) = {last.Up(), place_.Up()};
    }
    return Take(")") && place_ == start && edges_.size() >= before + 3;
  }

  bool IsSound(Call& call) {
    middle_ = {};
    for (const Edge& edge : edges_) middle_ = middle_ + edge.from;
    if (std::ranges::any_of(edges_, [this](const Edge& edge) { return edge.from.Dot(middle_) <= 0; })) {
      call.Fail(ErrorKind::kNotSupported, "A polygon must lie within a hemisphere");
      return false;
    }
    for (const Edge& edge : edges_) {
      call.CountWork(4 * edges_.size());
      const auto crosses = [&](const Edge& other) { return edge.Parts(other) && other.Parts(edge); };
      if (std::any_of(&edge + 1, static_cast<const Edge*>(edges_.end()), crosses)) return false;
    }
    return true;
  }

  Kind kind_ = kNone;
  // A point, or a circle's centre.
  Place place_{};
  double radius_metres_ = 0;
  Array<Edge> edges_;
  // Every vertex is within a right angle of it.
  Vector middle_{};
  Array<char> read_;
  Text rest_;
};

struct OfShape {
  OfShape(const plan::Expr& /*call*/, WorkContext& context) : shape(context.memory()) {}

  Shape shape;
};

struct Checked : OfShape {
  using OfShape::OfShape;

  // A kind of 0 is any.
  MaybeText operator()(Call& call, Text text, int64_t wanted) {
    const Shape::Kind kind = shape.Read(call, text);
    return kind != Shape::kNone && (wanted == 0 || kind == wanted) ? MaybeText(text) : std::nullopt;
  }
};

template <double Place::*kCoordinate>
struct Coordinate : OfShape {
  using OfShape::OfShape;

  std::optional<double> operator()(Call& call, Text text) {
    return shape.Read(call, text) == Shape::kPoint ? std::optional(shape.place().*kCoordinate) : std::nullopt;
  }
};

struct Contains : OfShape {
  Contains(const plan::Expr& call, WorkContext& context) : OfShape(call, context), inner(context.memory()) {}

  std::optional<bool> operator()(Call& call, Text outer_text, Text inner_text) {
    if (shape.Read(call, outer_text) == Shape::kNone) return std::nullopt;
    const Shape::Kind kind = inner.Read(call, inner_text);
    if (kind == Shape::kPoint) return shape.Contains(call, inner.place());
    if (kind == Shape::kNone) return std::nullopt;
    return call.Fail(ErrorKind::kNotSupported, "The second shape of ST_CONTAINS must be a point");
  }

  Shape inner;
};

struct ContainsPlace : OfShape {
  using OfShape::OfShape;

  std::optional<bool> operator()(Call& call, Text text, double longitude, double latitude) {
    const Place place{longitude, latitude};
    if (!place.is_valid() || shape.Read(call, text) == Shape::kNone) return std::nullopt;
    return shape.Contains(call, place);
  }
};

char* WritePlace(char* out, Place place) {
  return mysql::WriteReal(Write(mysql::WriteReal(out, place.longitude), " "), place.latitude);
}

MaybeText PointAt(Call& call, double longitude, double latitude) {
  const Place place{longitude, latitude};
  if (!place.is_valid()) return std::nullopt;
  std::array<char, 3 * mysql::kMaxValueTextBytes> text;
  return call.Keep({text.data(), Write(WritePlace(Write(text.data(), "POINT ("), place), ")")});
}

MaybeText CircleAt(Call& call, double longitude, double latitude, double radius) {
  const Place place{longitude, latitude};
  if (!place.is_valid() || !std::isfinite(radius) || radius < 0) return std::nullopt;
  std::array<char, 4 * mysql::kMaxValueTextBytes> text;
  char* out = Write(WritePlace(Write(text.data(), "CIRCLE (("), place), "), ");
  return call.Keep({text.data(), Write(mysql::WriteReal(out, radius), ")")});
}

std::optional<double> Distance(Call& /*call*/, double from_x, double from_y, double to_x, double to_y) {
  const Place from{from_x, from_y};
  const Place to{to_x, to_y};
  return from.is_valid() && to.is_valid() ? std::optional(MetresBetween(from, to)) : std::nullopt;
}

const ScalarFunctions kFunctions{
    RowFunction<KernelOf<PointAt>>("st_point", kCostly),
    RowFunction<KernelOf<CircleAt>>("st_circle", kCostly),
    RowFunction<KernelOf<Distance>>("st_distance_sphere", kCostly),
    RowFunction<Checked>("st_checked", kCostlyMayFail),
    RowFunction<Coordinate<&Place::longitude>>("st_x", kCostlyMayFail),
    RowFunction<Coordinate<&Place::latitude>>("st_y", kCostlyMayFail),
    RowFunction<Contains>("st_contains", kCostlyMayFail),
    RowFunction<ContainsPlace>("st_contains_place", kCostlyMayFail),
};

}  // namespace
}  // namespace bulkhead
