#include "submaps/submaps.h"

#include <algorithm>
#include <map>
#include <utility>

#include "ndt/lie.h"

namespace cairn {
namespace {

constexpr double kLayerStepM = 1;
constexpr double kLayerStepRad = 0.35;
// What a few more nodes saw first helps a return from the other direction.
constexpr size_t kLaterNodes = 3;
constexpr float kReloadRangeM = 80;

}  // namespace

Submaps::Submaps(MapFile& file, const MapOptions& options)
    : file_(file), cell_m_(static_cast<float>(options.cell_m)), layer_(options.point_voxel_m) {}

size_t Submaps::NodeOf(size_t scan) const {
  const auto after = std::partition_point(nodes_.begin() + 1, nodes_.end(),
                                          [scan](const Node& node) { return node.scan <= scan; });
  return after - nodes_.begin() - 1;
}

void Submaps::AddNode(Node node, const Pose& map_from_node) {
  FlushPoints();
  file_.AddNode(nodes_.size(), node, map_from_node);
  nodes_.push_back(std::move(node));
}

void Submaps::AddPoints(std::span<const ThinPoint> points, const ScanResult& scan) {
  const Pose moved = odom_from_layered_.inverse() * scan.odom_from_scan;
  if (!layer_.points().empty() && moved.translation().norm() < kLayerStepM &&
      AngleOf(moved) < kLayerStepRad) {
    return;
  }
  odom_from_layered_ = scan.odom_from_scan;
  layer_.Add(points, nodes_.back().odom_from_node.inverse() * scan.odom_from_scan);
}

void Submaps::FlushPoints() {
  if (!layer_.points().empty()) file_.AddPoints(nodes_.size() - 1, layer_.points());
  layer_.Clear();
}

void Submaps::Store(const UnloadedCells& unloaded, size_t scan) {
  std::map<size_t, std::vector<UnloadedCell>> by_node;
  for (const UnloadedCell& cell : unloaded.cells) by_node[NodeOf(cell.first_scan)].push_back(cell);
  for (auto& [node, cells] : by_node) {
    const Eigen::Isometry3f node_from_cells =
        (nodes_[node].odom_from_node.inverse() * unloaded.odom_from_cells).cast<float>();
    for (UnloadedCell& stored : cells) {
      stored.cell.shape = stored.cell.shape.Transformed(node_from_cells);
    }
    file_.AddCells(node, scan, cells);
  }
}

GridLevels Submaps::Reload(size_t node) const {
  // Cells that were in the local map together agree in the odom frame, whatever loops do later.
  // The grid has that frame's axes, as theirs had, so that each keeps a voxel of its own.
  const Pose& odom_from_node = nodes_[node].odom_from_node;
  GridLevels levels(cell_m_);
  const double stride_m = levels.grids.back().cell_m();
  levels.origin = (odom_from_node.translation() / stride_m).array().round() * stride_m;
  for (const auto& [owner, cells] : file_.LoadCells(node + kLaterNodes, nodes_[node].scan)) {
    const Eigen::Isometry3f grid_from_owner =
        (Eigen::Translation3d(-levels.origin) * nodes_[owner].odom_from_node).cast<float>();
    for (const UnloadedCell& stored : cells) {
      if ((grid_from_owner * stored.cell.shape.mean).norm() > kReloadRangeM) continue;
      levels.Merge({stored.cell.shape.Transformed(grid_from_owner), stored.cell.label});
    }
  }
  return levels;
}

}  // namespace cairn
