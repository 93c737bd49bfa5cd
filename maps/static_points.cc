#include "maps/static_points.h"

#include <tbb/parallel_for.h>
#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <algorithm>
#include <map>

#include "maps/carrier.h"

namespace cairn {
namespace {

constexpr size_t kWitnesses = 8;
constexpr float kWitnessRangeM = 45;
constexpr float kStackM = 0.6F;

// How far one scan saw in each direction.
class Sightlines {
 public:
  Sightlines(std::span<const ScanPoint> scan, const ClassSet& classes) {
    Eigen::ArrayXXf nearest = Eigen::ArrayXXf::Constant(kColumns, kRows, kNothing);
    for (const ScanPoint& point : scan) {
      const float range_m = point.position.norm();
      float& least = nearest(Bin(point.position, range_m));
      least = std::min(least, range_m);
      if (classes.Is(point.label, Role::kMovable))
        movable_.insert(PackVoxel(VoxelOf(point.position, 1 / kStackM)));
    }
    // A direction is clear only as far as the beams on all its sides went. So a beam that grazes
    // the ground or just misses a pole clears neither.
    Eigen::ArrayXXf wide = nearest;
    for (int column = 0; column < kColumns; ++column) {
      wide.row(column) = wide.row(column)
                             .min(nearest.row((column + 1) % kColumns))
                             .min(nearest.row((column + kColumns - 1) % kColumns));
    }
    const auto below = wide.leftCols(kRows - 2);
    const auto above = wide.rightCols(kRows - 2);
    clear_m_.middleCols(1, kRows - 2) =
        (below.max(above) < kNothing)
            .select(below.min(above).min(wide.middleCols(1, kRows - 2)), 0);
  }

  bool SeesThrough(const Eigen::Vector3f& point) const {
    const float range_m = point.norm();
    return range_m < kWitnessRangeM && 1.03F * range_m + 0.4F < clear_m_(Bin(point, range_m));
  }

  bool SeesMovableAt(const Eigen::Vector3f& point) const {
    return movable_.contains(PackVoxel(VoxelOf(point, 1 / kStackM)));
  }

 private:
  static constexpr int kColumns = 360;
  static constexpr int kRows = 56;  // Two degrees each near the horizon.
  static constexpr float kNothing = 1e9F;

  static int Bin(const Eigen::Vector3f& point, float range_m) {
    const auto bin = [](float share, int bins) {
      return std::clamp(static_cast<int>((share + 0.5F) * static_cast<float>(bins)), 0, bins - 1);
    };
    return bin(AzimuthPhase(point), kColumns) +
           kColumns * bin(point.z() / (2 * range_m + 1e-6F), kRows);
  }

  Eigen::ArrayXXf clear_m_ = Eigen::ArrayXXf::Zero(kColumns, kRows);
  tsl::robin_set<VoxelKey, VoxelKeyHash> movable_;
};

// What the witnesses say of a point.
struct Verdict {
  uint8_t against = 0;
  bool is_confirmed = false;  // As something movable that is still there.
  Carrier::Contact contact = Carrier::Contact::kNone;
};

// The nearest nodes of the same pass and of later ones. An earlier pass cannot tell a new thing
// from a moving one.
std::vector<size_t> WitnessesOf(const Atlas& atlas, size_t node) {
  const std::vector<Pose>& poses = atlas.graph().map_from_nodes();
  std::vector<float> nearness(poses.size(), PlaceIndex::kExcluded);
  for (size_t other = FirstOfPass(atlas, node); other < poses.size(); ++other) {
    const double distance_m = (poses[other].translation() - poses[node].translation()).norm();
    if (distance_m < kWitnessRangeM && atlas.graph().IsKept(other) && !IsImported(atlas, other)) {
      nearness[other] = static_cast<float>(-distance_m);
    }
  }
  std::vector<size_t> witnesses;
  for (const PlaceCandidate& near : TopOf(nearness, kWitnesses)) witnesses.push_back(near.place);
  return witnesses;
}

// A thin scan can miss a fence, so what should stand still needs two witnesses against it. One is
// enough for a lone return, and for what may be the carrier.
void RemoveSeenThrough(std::span<const Verdict> verdicts, const ClassSet& classes,
                       std::vector<ScanPoint>& points) {
  const auto column = [](const ScanPoint& point) {
    return PackVoxel(VoxelOf({point.position.x(), point.position.y(), 0}, 1 / kStackM));
  };
  const auto voxel = [](const ScanPoint& point) {
    return PackVoxel(VoxelOf(point.position, 1 / kStackM));
  };
  tsl::robin_map<VoxelKey, int, VoxelKeyHash> crowd;
  // No beam can clear the wheels, which are too near the ground. They go with the car above them.
  tsl::robin_set<VoxelKey, VoxelKeyHash> vacated;
  for (size_t i = 0; i < points.size(); ++i) {
    ++crowd[voxel(points[i])];
    if (verdicts[i].against > 0 && classes.Is(points[i].label, Role::kMovable))
      vacated.insert(column(points[i]));
  }
  size_t kept = 0;
  for (size_t i = 0; i < points.size(); ++i) {
    const bool has_moved = classes.Is(points[i].label, Role::kMovable) &&
                           (!verdicts[i].is_confirmed || vacated.contains(column(points[i])));
    const Verdict& verdict = verdicts[i];
    const bool is_gone = verdict.against > 1 ||
                         (verdict.against == 1 && (verdict.contact == Carrier::Contact::kNear ||
                                                   crowd[voxel(points[i])] == 1));
    if (!is_gone && !has_moved && verdict.contact != Carrier::Contact::kSwept)
      points[kept++] = points[i];
  }
  points.resize(kept);
}

}  // namespace

void ReadStaticPoints(const Atlas& atlas, const ClassSet& classes,
                      const std::function<void(size_t, std::span<const ScanPoint>)>& take,
                      const std::function<bool(size_t)>& is_wanted) {
  const MapFile& file = atlas.file();
  const bool is_raw = NeedsRawPoints(file.ReadSettings().point_voxel_m);
  const std::vector<Pose>& poses = atlas.graph().map_from_nodes();
  const Carrier carrier(atlas, classes);
  std::map<size_t, Sightlines> sightlines;
  for (size_t node = poses.size(); node-- > 0;) {
    if (!atlas.graph().IsKept(node) || (is_wanted && !is_wanted(node))) continue;
    const std::vector<ScanPoint> own = file.ReadPoints(node, PointSet::kOwnScan);
    std::vector<ScanPoint> points = file.ReadPoints(node, PointSet::kLater);
    if (!is_raw) points.insert(points.begin(), own.begin(), own.end());
    const std::vector<size_t> witnesses = WitnessesOf(atlas, node);
    std::erase_if(sightlines,
                  [&](auto& entry) { return std::ranges::count(witnesses, entry.first) == 0; });
    if (!IsImported(atlas, node)) sightlines.try_emplace(node, own, classes);
    std::vector<Verdict> verdicts;
    for (const Carrier::Contact contact : carrier.Contacts(node, points, is_raw ? 0 : own.size()))
      verdicts.push_back({.is_confirmed = witnesses.size() < 3, .contact = contact});
    for (const size_t witness : witnesses) {
      if (!sightlines.contains(witness)) {
        sightlines.try_emplace(witness, file.ReadPoints(witness, PointSet::kOwnScan), classes);
      }
      const Sightlines& seen = sightlines.at(witness);
      const Eigen::Isometry3f witness_from_node =
          (poses[witness].inverse() * poses[node]).cast<float>();
      tbb::parallel_for(tbb::blocked_range<size_t>(0, points.size(), 8192), [&](const auto& range) {
        for (size_t i = range.begin(); i < range.end(); ++i) {
          const Eigen::Vector3f at = witness_from_node * points[i].position;
          verdicts[i].against += seen.SeesThrough(at) ? 1 : 0;
          if (witness == node || !classes.Is(points[i].label, Role::kMovable)) continue;
          verdicts[i].is_confirmed |= seen.SeesMovableAt(at);
        }
      });
    }
    RemoveSeenThrough(verdicts, classes, points);
    take(node, points);
  }
}

}  // namespace cairn
