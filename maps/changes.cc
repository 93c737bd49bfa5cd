#include <algorithm>

#include "cairn/map.h"
#include "maps/neighbours.h"
#include "maps/object_finder.h"
#include "maps/saved_map.h"
#include "maps/static_points.h"

namespace cairn {
namespace {

// Farther from a node, an object may well have been hidden from it.
constexpr float kSeenM = 15;

// One visit's nodes, which a map of its own holds or the whole does.
struct Visit {
  Path file;
  size_t first_in_whole = 0;  // Of its nodes.
  size_t end_in_whole = 0;
  size_t first_in_file = 0;
};

// What some visits saw from some of their nodes, in the frame of the whole map.
class Survey {
 public:
  Survey(const SavedMap& whole, const Eigen::Vector3d& origin)
      : whole_(whole), origin_(origin), finder_(whole.classes, origin) {}

  void Add(const Visit& visit, const std::vector<bool>& is_wanted) {
    const SavedMap own(visit.file);
    const auto in_whole = [&](size_t node) {
      return node + visit.first_in_whole - visit.first_in_file;
    };
    const auto take = [&](size_t node, std::span<const ScanPoint> points) {
      const Pose& pose = whole_.atlas.graph().map_from_nodes()[in_whole(node)];
      viewpoints_.emplace_back(pose.translation());
      for (const ScanPoint& point : points) {
        if (own.classes.Is(point.label, Role::kGround)) continue;
        const Eigen::Vector3d position = pose * point.position.cast<double>();
        finder_.Add(position, point.label);
        solid_.Insert(VoxelAt(position));
      }
    };
    ReadStaticPoints(own.atlas, own.classes, take, [&](size_t node) {
      return node >= visit.first_in_file && is_wanted[in_whole(node)];
    });
  }

  // Its objects in whose place the other has seen nothing, of any class.
  std::vector<MapObject> MissingFrom(const Survey& other) const {
    constexpr double kLeastShare = 0.2;
    std::vector<MapObject> missing;
    for (const FoundObject& found : finder_.Find()) {
      if (!IsNear(found.object.centre) || !other.IsNear(found.object.centre)) continue;
      const auto there = std::ranges::count_if(found.points, [&](const Eigen::Vector3d& point) {
        return other.solid_.Contains(VoxelAt(point));
      });
      if (static_cast<double>(there) < kLeastShare * static_cast<double>(found.points.size()))
        missing.push_back(found.object);
    }
    return missing;
  }

 private:
  Eigen::Vector3i VoxelAt(const Eigen::Vector3d& position) const {
    constexpr float kVoxelM = 0.6F;
    return VoxelOf((position - origin_).cast<float>(), 1 / kVoxelM);
  }

  bool IsNear(const Eigen::Vector3d& position) const {
    return std::ranges::any_of(viewpoints_, [&](const Eigen::Vector3d& viewpoint) {
      return (viewpoint - position).norm() < kSeenM;
    });
  }

  const SavedMap& whole_;
  Eigen::Vector3d origin_;
  ObjectFinder finder_;
  VoxelSet solid_;
  std::vector<Eigen::Vector3d> viewpoints_;
};

std::vector<Visit> VisitsOf(const SavedMap& whole, std::span<const Path> parts) {
  const std::vector<Node>& nodes = whole.atlas.nodes();
  std::vector<Visit> visits;
  size_t first = 0;
  for (const Path& part : parts) {
    const std::vector<Node> own = MapFile::Open(part).ReadNodes();
    const auto is_same = [](const Node& a, const Node& b) {
      return a.odom_from_node.isApprox(b.odom_from_node);
    };
    if (first + own.size() > nodes.size() ||
        !std::ranges::equal(own, std::span(nodes).subspan(first, own.size()), is_same))
      throw FileError(whole.atlas.file().path(), "was not made from these maps, in this order");
    visits.push_back({part, first, first + own.size()});
    first += own.size();
  }
  if (first < nodes.size())
    visits.push_back({whole.atlas.file().path(), first, nodes.size(), first});
  return visits;
}

}  // namespace

std::vector<ObjectChange> FindChanges(const Path& map, std::span<const Path> parts) {
  const SavedMap whole(map);
  const std::vector<Visit> visits = VisitsOf(whole, parts);
  const std::vector<Pose>& poses = whole.atlas.graph().map_from_nodes();
  if (whole.settings.classes.empty() || poses.empty()) return {};
  const Eigen::Vector3d origin = poses.front().translation();
  std::vector<Eigen::Vector2f> plan;
  plan.reserve(poses.size());
  for (const Pose& pose : poses)
    plan.emplace_back((pose.translation() - origin).head<2>().cast<float>());
  const PlanNeighbours neighbours(plan);

  std::vector<ObjectChange> changes;
  for (size_t later = 1; later < visits.size(); ++later) {
    const Visit& visit = visits[later];
    std::vector<bool> overlaps(poses.size());
    for (size_t node = visit.first_in_whole; node < visit.end_in_whole; ++node) {
      for (const uint32_t other : neighbours.Around(plan[node], 2 * kSeenM)) {
        if (other < visit.first_in_whole) overlaps[node] = overlaps[other] = true;
      }
    }
    Survey before(whole, origin);
    Survey after(whole, origin);
    for (size_t i = 0; i <= later; ++i) {
      const auto first = overlaps.begin() + static_cast<ptrdiff_t>(visits[i].first_in_whole);
      const auto end = overlaps.begin() + static_cast<ptrdiff_t>(visits[i].end_in_whole);
      if (std::find(first, end, true) != end) (i < later ? before : after).Add(visits[i], overlaps);
    }
    for (const MapObject& object : after.MissingFrom(before))
      changes.push_back({object, true, later});
    for (const MapObject& object : before.MissingFrom(after))
      changes.push_back({object, false, later});
  }
  return changes;
}

}  // namespace cairn
