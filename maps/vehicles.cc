#include <algorithm>
#include <numbers>
#include <numeric>

#include "maps/neighbours.h"
#include "maps/object_finder.h"

namespace cairn {
namespace {

using Body = std::vector<Eigen::Vector3f>;

// Those whose columns touch, seen from above, and overlap in height.
std::vector<Body> BodiesOf(std::span<const ObjectPoint> points) {
  constexpr float kTouchM = 0.45F;
  constexpr float kStoreyM = 2.4F;
  struct Column {
    Body points;
    Eigen::AlignedBox3f box;
  };
  std::vector<Column> columns;
  std::vector<Eigen::Vector2f> plan;
  tsl::robin_map<VoxelKey, size_t, VoxelKeyHash> column_at;
  for (const ObjectPoint& point : points) {
    const Eigen::Array3f sides(ObjectFinder::kVoxelM, ObjectFinder::kVoxelM, kStoreyM);
    const auto [entry, is_new] =
        column_at.try_emplace(PackVoxel(VoxelOf(point.position.array() / sides, 1)), plan.size());
    if (is_new) plan.emplace_back(point.position.head<2>());
    columns.resize(plan.size());
    columns[entry->second].points.push_back(point.position);
    columns[entry->second].box.extend(point.position);
  }
  const PlanNeighbours neighbours(plan);
  std::vector<bool> is_taken(columns.size());
  std::vector<Body> bodies;
  for (uint32_t first = 0; first < columns.size(); ++first) {
    if (is_taken[first]) continue;
    is_taken[first] = true;
    Body& body = bodies.emplace_back();
    for (std::vector<uint32_t> open = {first}; !open.empty();) {
      const uint32_t at = open.back();
      open.pop_back();
      body.insert(body.end(), columns[at].points.begin(), columns[at].points.end());
      for (const uint32_t near : neighbours.Around(plan[at], kTouchM)) {
        if (is_taken[near] || columns[at].box.exteriorDistance(columns[near].box) > 0.8F) continue;
        is_taken[near] = true;
        open.push_back(near);
      }
    }
  }
  return bodies;
}

struct OrientedBox {
  float yaw = 0;
  Eigen::Matrix3f box_from_map;
  Eigen::AlignedBox3f extent;
};

OrientedBox BoxAt(const Body& body, float yaw) {
  OrientedBox box{yaw, Eigen::AngleAxisf(-yaw, Eigen::Vector3f::UnitZ()).toRotationMatrix(), {}};
  for (const Eigen::Vector3f& point : body) box.extent.extend(box.box_from_map * point);
  return box;
}

// The one whose sides have most points near them (Zhang, Xu, Dong and Dolan, 2017), which two sides
// are enough for. Its x is the longer.
OrientedBox FitBox(const Body& body) {
  constexpr int kAngles = 30;
  constexpr float kQuarterTurn = std::numbers::pi_v<float> / 2;
  Body sample;
  for (size_t i = 0; i < body.size(); i += body.size() / 150 + 1) sample.push_back(body[i]);
  float most = 0;
  float yaw = 0;
  for (int step = 0; step < kAngles; ++step) {
    const OrientedBox box = BoxAt(sample, kQuarterTurn * static_cast<float>(step) / kAngles);
    float closeness = 0;
    for (const Eigen::Vector3f& point : sample) {
      const Eigen::Vector3f at = box.box_from_map * point;
      const Eigen::Vector3f inside = (at - box.extent.min()).cwiseMin(box.extent.max() - at);
      closeness += 1 / std::max(inside.head<2>().minCoeff(), 0.1F);
    }
    if (closeness <= most) continue;
    most = closeness;
    yaw = box.yaw - (box.extent.sizes().y() > box.extent.sizes().x() ? kQuarterTurn : 0);
  }
  return BoxAt(body, yaw);
}

struct Cut {
  float depth_m = 0;
  int axis = 0;
  float at_m = 0;
};

// The deepest dip of the outline between two roofs, with room for a car on each side.
Cut DeepestCut(const Body& body, const OrientedBox& box, int axis) {
  constexpr float kStepM = 0.25F;
  constexpr size_t kLeastSteps = 5;
  constexpr float kBonnetM = 1.15F;
  const Eigen::Vector3f low = box.extent.min();
  std::vector<float> outline(static_cast<size_t>(box.extent.sizes()[axis] / kStepM) + 1);
  for (const Eigen::Vector3f& point : body) {
    const Eigen::Vector3f at = box.box_from_map * point - low;
    float& top_m = outline[std::min(static_cast<size_t>(at[axis] / kStepM), outline.size() - 1)];
    top_m = std::max(top_m, at.z());
  }
  std::vector<float> ahead(outline.size());  // The highest from each step on.
  std::partial_sum(outline.rbegin(), outline.rend(), ahead.rbegin(), std::ranges::max);
  Cut cut{0, axis};
  float behind_m = 0;
  for (size_t i = 0; i + kLeastSteps < outline.size(); ++i) {
    behind_m = std::max(behind_m, outline[i]);
    const float depth_m = std::min(behind_m, ahead[i]) - outline[i];
    if (i >= kLeastSteps && outline[i] < kBonnetM && depth_m > cut.depth_m)
      cut = {depth_m, axis, low[axis] + (static_cast<float>(i) + 0.5F) * kStepM};
  }
  return cut;
}

}  // namespace

std::vector<FoundObject> FindVehicles(std::span<const ObjectPoint> points) {
  constexpr size_t kLeastPoints = 50;
  constexpr float kLeastCutM = 0.3F;
  const Eigen::Array3f least(2, 0.7F, 0.7F);
  const Eigen::Array2f largest_car(5.6F, 2.7F);
  std::vector<FoundObject> found;
  for (std::vector<Body> bodies = BodiesOf(points); !bodies.empty();) {
    Body body = std::move(bodies.back());
    bodies.pop_back();
    if (body.size() < kLeastPoints) continue;
    const OrientedBox box = FitBox(body);
    const Eigen::Array3f size = box.extent.sizes();
    const Cut cut =
        std::ranges::max(DeepestCut(body, box, 0), DeepestCut(body, box, 1), {}, &Cut::depth_m);
    if ((size.head<2>() > largest_car).any() && cut.depth_m > kLeastCutM) {
      const auto beyond =
          std::partition(body.begin(), body.end(), [&](const Eigen::Vector3f& point) {
            return box.box_from_map.row(cut.axis).dot(point) < cut.at_m;
          });
      bodies.emplace_back(body.begin(), beyond);
      bodies.emplace_back(beyond, body.end());
    } else if ((size >= least).all()) {
      const Eigen::Vector3f centre = box.box_from_map.transpose() * box.extent.center();
      found.push_back({{"vehicle", centre.cast<double>(), size.cast<double>(), box.yaw}, {}});
      for (const Eigen::Vector3f& point : body)
        found.back().points.emplace_back(point.cast<double>());
    }
  }
  return found;
}

}  // namespace cairn
