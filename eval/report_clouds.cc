#include "eval/report_clouds.h"

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "eval/report_codec.h"
#include "slam/ordered_stages.h"
#include "util/even_sample.h"

namespace cairn {
namespace {

// A point takes 3 to 5 bytes of the page. A node gets the usual number, unless the map would then
// have fewer than the least or more than the most.
constexpr size_t kLeastPointsPerCloud = 2000;
constexpr size_t kLeastMapPoints = 500'000;
constexpr size_t kMostMapPoints = 8'000'000;

// A node's points, and where its own scan saw something movable.
class NodeCloud {
 public:
  NodeCloud(ReportCloud cloud, std::span<const SemanticClass> classes)
      : cloud_(std::move(cloud)), classes_(classes) {
    for (const ScanPoint& point : std::span(cloud_.points).first(cloud_.own)) {
      if (IsMovable(point)) movable_.insert(KeyOf(point.position));
    }
  }

  // Without the movable points that no other of `around` saw in the same place, which would be
  // trails. An export tests by rays, which takes too long for every run.
  ReportCloud StandingPoints(const std::deque<NodeCloud>& around) const {
    if (around.size() < 3) return cloud_;
    std::vector<Eigen::Isometry3f> others_from_this;
    others_from_this.reserve(around.size());
    for (const NodeCloud& other : around) {
      others_from_this.push_back(
          (other.cloud_.map_from_scan.inverse() * cloud_.map_from_scan).cast<float>());
    }
    ReportCloud standing{cloud_.scan, cloud_.map_from_scan};
    standing.points.reserve(cloud_.points.size());
    for (size_t i = 0; i < cloud_.points.size(); ++i) {
      const ScanPoint& point = cloud_.points[i];
      bool stands = !IsMovable(point);
      for (size_t k = 0; k < around.size() && !stands; ++k) {
        stands = &around[k] != this &&
                 around[k].movable_.contains(KeyOf(others_from_this[k] * point.position));
      }
      if (!stands) continue;
      standing.points.push_back(point);
      standing.own += i < cloud_.own ? 1 : 0;
    }
    return standing;
  }

 private:
  static VoxelKey KeyOf(const Eigen::Vector3f& position) {
    constexpr float kVoxelM = 0.6F;
    return PackVoxel(VoxelOf(position, 1 / kVoxelM));
  }

  bool IsMovable(const ScanPoint& point) const {
    return point.label < classes_.size() && classes_[point.label].role == Role::kMovable;
  }

  ReportCloud cloud_;
  std::span<const SemanticClass> classes_;
  std::unordered_set<VoxelKey, VoxelKeyHash> movable_;
};

}  // namespace

void WriteMapClouds(const MapReader& map, std::span<const Node> nodes, size_t most_points,
                    ObjectSweep& objects, WholeFile& file) {
  const std::vector<size_t> stored = map.file().NodesWithPoints();
  if (stored.empty()) return;
  const size_t points = std::min(most_points, std::clamp(stored.size() * kUsualPointsPerCloud,
                                                         kLeastMapPoints, kMostMapPoints));
  const size_t count = std::clamp<size_t>(points / kLeastPointsPerCloud, 1, stored.size());
  const std::vector<size_t> shown = EvenSample(stored, count);
  const size_t most = points / count;
  // With nodes left out, those that remain are too far apart to confirm each other.
  std::vector<SemanticClass> classes;
  if (count == stored.size()) classes = map.file().ReadSettings().classes;

  constexpr size_t kAround = 2;  // Nodes on each side.
  std::deque<NodeCloud> around;
  size_t read = 0;
  Slots<std::pair<ReportCloud, std::string>> slots(4);  // Each with its element of the page.
  const auto gather = [&](size_t next) {
    for (; read < std::min(count, next + kAround + 1); ++read) {
      const size_t node = shown[read];
      ReportCloud cloud{nodes[node].scan, map.graph().map_from_nodes[node],
                        map.file().ReadPoints(node, PointSet::kOwnScan)};
      cloud.own = cloud.points.size();
      if (2 * cloud.own < most) {
        const std::vector<ScanPoint> later = map.file().ReadPoints(node, PointSet::kLater);
        cloud.points.insert(cloud.points.end(), later.begin(), later.end());
      }
      around.emplace_back(std::move(cloud), classes);
    }
    if (next > kAround) around.pop_front();
    slots[next].first = around[std::min(next, kAround)].StandingPoints(around);
  };
  const auto encode = [&](size_t next) {
    auto& [standing, element] = slots[next];
    element = CloudElement(standing, most);
  };
  const auto write = [&](size_t next) {
    const auto& [standing, element] = slots[next];
    objects.Add(shown[next], standing.map_from_scan, standing.points);
    file.Write(element);
  };
  RunStages(count, slots.size(), InOrder(gather), AnyOrder(encode), InOrder(write));
}

}  // namespace cairn
