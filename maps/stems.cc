#include <tsl/robin_set.h>

#include <algorithm>
#include <numbers>

#include "maps/neighbours.h"
#include "maps/object_finder.h"

namespace cairn {
namespace {

constexpr float kStemRadiusM = 0.3F;
constexpr float kHeadRadiusM = 0.7F;  // What lies nearer belongs to the stem: a plate, or a lamp.
constexpr int kLeastSlices = 6;
constexpr size_t kLeastPolePoints = 15;  // Fewer are mostly the edge of a wall.

// The unbroken upright run through a point.
struct Stem {
  Eigen::Vector2f axis;
  float foot_m = 0;
  float top_m = 0;
  int slices = 0;  // Of a voxel's height, that have points.
};

Stem StemThrough(const Eigen::Vector3f& seed, std::span<const ObjectPoint> points,
                 const PlanNeighbours& neighbours) {
  constexpr float kGapM = 1;
  std::vector<Eigen::Vector3f> column;
  for (const uint32_t i : neighbours.Around(seed.head<2>(), kStemRadiusM))
    column.push_back(points[i].position);
  std::ranges::sort(column, {}, [](const Eigen::Vector3f& point) { return point.z(); });
  Stem stem{Eigen::Vector2f::Zero(), column.front().z(), -INFINITY};
  for (const Eigen::Vector3f& point : column) {
    if (point.z() - stem.top_m > kGapM) {
      if (stem.top_m >= seed.z()) break;
      stem = {Eigen::Vector2f::Zero(), point.z(), -INFINITY};
    }
    const auto slice = [](float z_m) { return std::floor(z_m / ObjectFinder::kVoxelM); };
    if (slice(point.z()) > slice(stem.top_m))
      stem.axis += (point.head<2>() - stem.axis) / static_cast<float>(++stem.slices);
    stem.top_m = point.z();
  }
  return stem;
}

// The longest line from above between two of the points in this band of heights.
Eigen::Vector2f SpanOf(std::span<const ObjectPoint> points, float from_m, float to_m) {
  Eigen::Vector2f span = Eigen::Vector2f::Zero();
  const auto is_in = [&](const ObjectPoint& point) {
    return point.position.z() >= from_m && point.position.z() <= to_m;
  };
  for (const ObjectPoint& a : points) {
    for (const ObjectPoint& b : is_in(a) ? points : points.first(0)) {
      const Eigen::Vector2f line = (a.position - b.position).head<2>();
      if (is_in(b) && line.squaredNorm() > span.squaredNorm()) span = line;
    }
  }
  return span;
}

// A plate is wider than its post over some height. A lamp's arm is not, and stands higher.
bool HasPlate(std::span<const ObjectPoint> points, const Stem& stem) {
  constexpr float kHighestM = 4.2F;
  constexpr float kLeastWidthM = 0.22F;
  constexpr float kBandM = 0.25F;
  if (stem.top_m - stem.foot_m > kHighestM) return false;
  std::vector<float> widths_m;
  for (float z_m = stem.top_m; z_m > stem.foot_m; z_m -= kBandM)
    widths_m.push_back(SpanOf(points, z_m - kBandM, z_m).norm());
  std::ranges::sort(widths_m);
  const float second_m = widths_m[widths_m.size() - 2];
  return second_m > kLeastWidthM && second_m > 2 * widths_m[widths_m.size() / 3];
}

FoundObject ObjectOf(std::span<const ObjectPoint> points, const Stem& stem) {
  // The network takes many a thin trunk for a pole, and hardly a pole for a trunk.
  const bool is_tree =
      8 * std::ranges::count_if(points, &ObjectPoint::is_trunk) > std::ssize(points);
  FoundObject found{{is_tree ? "tree" : HasPlate(points, stem) ? "sign" : "pole"}, {}};
  MapObject& object = found.object;
  const Eigen::Vector2f span = SpanOf(points, stem.foot_m, stem.top_m);
  const float thickness_m = SpanOf(points, stem.foot_m, stem.foot_m + 1).norm();
  object.centre << stem.axis.cast<double>(), (stem.foot_m + stem.top_m) / 2;
  object.size << span.norm(), std::min(span.norm(), thickness_m), stem.top_m - stem.foot_m;
  if (!is_tree) object.yaw = std::remainder(std::atan2(span.y(), span.x()), std::numbers::pi);
  for (const ObjectPoint& point : points) found.points.emplace_back(point.position.cast<double>());
  return found;
}

}  // namespace

std::vector<FoundObject> FindStems(std::span<const ObjectPoint> points) {
  std::vector<Eigen::Vector2f> plan;
  for (const ObjectPoint& point : points) plan.emplace_back(point.position.head<2>());
  const PlanNeighbours neighbours(std::move(plan));
  std::vector<std::pair<Stem, size_t>> stems;  // With their seeds.
  tsl::robin_set<VoxelKey, VoxelKeyHash> seeded;
  for (size_t i = 0; i < points.size(); ++i) {
    const Eigen::Vector3f squashed = points[i].position.cwiseProduct(Eigen::Vector3f(1, 1, 0.1F));
    if (!seeded.insert(PackVoxel(VoxelOf(squashed, 1 / ObjectFinder::kVoxelM))).second) continue;
    const Stem stem = StemThrough(points[i].position, points, neighbours);
    if (stem.slices >= kLeastSlices) stems.emplace_back(stem, i);
  }
  std::ranges::stable_sort(stems, std::greater(),
                           [](const auto& stem) { return stem.first.slices; });
  std::vector<bool> is_taken(points.size());
  std::vector<FoundObject> found;
  for (const auto& [stem, seed] : stems) {
    if (is_taken[seed]) continue;
    std::vector<ObjectPoint> own;
    // A stem that leans, or is hidden in part, is still one.
    for (const uint32_t i : neighbours.Around(stem.axis, kHeadRadiusM + kStemRadiusM)) {
      const Eigen::Vector3f& position = points[i].position;
      if (position.z() < stem.foot_m - 3 || position.z() > stem.top_m + 3) continue;
      is_taken[i] = true;
      if ((position.head<2>() - stem.axis).norm() < kHeadRadiusM) own.push_back(points[i]);
    }
    FoundObject object = ObjectOf(own, stem);
    if (own.size() >= kLeastPolePoints || object.object.kind == "tree")
      found.push_back(std::move(object));
  }
  return found;
}

}  // namespace cairn
