#include "loop/submap.h"

#include <algorithm>

#include "ndt/alignment.h"
#include "util/even_sample.h"

namespace cairn {
namespace {

// Cells are stored when they leave the local map. If more than this share of a node's own scan has
// none, they are still there, as they are all the way round a short loop.
constexpr double kMostMissing = 0.25;
constexpr size_t kSamplePoints = 4000;

// Fills the empty voxels with the points that were kept as the sensor passed the node.
void FillWithPoints(const Atlas& atlas, Submap& submap) {
  const NdtGrid& finest = submap.grids.grids[0];
  NdtGrid missing(finest.cell_m());
  NdtGrid::Cursor cursor(finest);
  const Eigen::Isometry3f grid_from_node = submap.GridFrom(Pose::Identity());
  for (const ScanPoint& point : PointsAround(atlas, submap.node)) {
    const Eigen::Vector3f position = grid_from_node * point.position;
    if (cursor.First(VoxelOf(position, 1 / finest.cell_m())) == NdtGrid::kNone)
      missing.Add(position, point.label);
  }
  for (NdtGrid::Index i = 0; i < missing.size(); ++i)
    submap.grids.Merge({missing[i].shape, missing[i].label});
}

Registration InNode(Registration match, const Submap& submap) {
  match.target_from_source = submap.odom_from_node.inverse() * match.target_from_source;
  match.covariance += SubmapError();
  return match;
}

}  // namespace

Keyframe::Keyframe(const DownsampledScan& scan, double odometry_fit,
                   const Matrix6d& odometry_covariance)
    : cells(scan.cells),
      rays(scan.points),
      sample(EvenSample(scan.points, kSamplePoints)),
      fit(odometry_fit),
      covariance(odometry_covariance) {}

Keyframe KeyframeOf(const Atlas& atlas, size_t node) {
  return {DownsampledScan::Of(atlas.file().ReadPoints(node, PointSet::kOwnScan)),
          atlas.nodes()[node].fit, atlas.nodes()[node].covariance};
}

std::vector<ScanPoint> PointsAround(const Atlas& atlas, size_t node) {
  const std::vector<Node>& nodes = atlas.nodes();
  std::vector<ScanPoint> points;
  for (size_t id = std::max(nodes[node].piece + 1, node) - 1; id <= node; ++id) {
    const Eigen::Isometry3f node_from_own =
        (nodes[node].odom_from_node.inverse() * nodes[id].odom_from_node).cast<float>();
    for (const PointSet set : {PointSet::kOwnScan, PointSet::kLater}) {
      for (const ScanPoint& point : atlas.file().ReadPoints(id, set))
        points.emplace_back(point).position = node_from_own * point.position;
    }
  }
  return points;
}

Submap::Submap(const Atlas& atlas, size_t id)
    : node(id),
      odom_from_node(atlas.nodes()[id].odom_from_node),
      classes(atlas.classes()),
      grids(atlas.submaps().Reload(id)),
      scan(DownsampledScan::Of(atlas.file().ReadPoints(id, PointSet::kOwnScan))),
      rays(scan.points),
      atlas_(atlas) {
  const Eigen::Isometry3f grid_from_node = GridFrom(Pose::Identity());
  const NdtGrid& finest = grids.grids[0];
  NdtGrid::Cursor cursor(finest);
  const auto missing = std::ranges::count_if(scan.points, [&](const ScanPoint& point) {
    return cursor.First(VoxelOf(grid_from_node * point.position, 1 / finest.cell_m())) ==
           NdtGrid::kNone;
  });
  if (static_cast<double>(missing) > kMostMissing * static_cast<double>(scan.points.size()))
    FillWithPoints(atlas, *this);
}

bool Submap::IsOccupied(const Eigen::Vector3f& point) const {
  constexpr float kVoxelsPerM = 4;
  if (!occupied_) {
    occupied_.emplace();
    for (const ScanPoint& own : PointsAround(atlas_, node))
      occupied_->Insert(VoxelOf(own.position, kVoxelsPerM));
  }
  return occupied_->Contains(VoxelOf(point, kVoxelsPerM));
}

std::vector<Cell> Submap::View() const {
  const Eigen::Isometry3f grid_from_node = GridFrom(Pose::Identity());
  const Eigen::Isometry3f node_from_grid = grid_from_node.inverse();
  const NdtGrid& finest = grids.grids[0];
  NdtGrid::Cursor cursor(finest);
  std::vector<bool> is_hit(finest.size());
  std::vector<Cell> view;
  for (const ScanPoint& point : scan.points) {
    const NdtGrid::Index i = finest.Nearest(grid_from_node * point.position, point.label, cursor);
    if (i == NdtGrid::kNone || is_hit[i]) continue;
    is_hit[i] = true;
    view.push_back({finest[i].shape.Transformed(node_from_grid), finest[i].label});
  }
  return view;
}

Registration RegisterIn(const Keyframe& keyframe, const Submap& submap,
                        std::span<const Pose> guesses) {
  std::vector<Pose> starts(guesses.begin(), guesses.end());
  for (Pose& start : starts) start = submap.odom_from_node * start;
  SeNdt ndt(keyframe.cells, submap.grids);
  return InNode(Register(ndt, starts), submap);
}

Registration RefineIn(const Keyframe& keyframe, const Submap& submap, const Pose& guess) {
  SeNdt ndt(keyframe.cells, submap.grids);
  return InNode(Refine(ndt, submap.odom_from_node * guess), submap);
}

}  // namespace cairn
