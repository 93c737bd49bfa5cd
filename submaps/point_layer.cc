#include "submaps/point_layer.h"

namespace cairn {

std::vector<ScanPoint> PointLayer::Begin(std::span<const ScanPoint> own,
                                         const Pose& odom_from_node) {
  node_from_odom_ = odom_from_node.inverse();
  points_.clear();
  given_ = 0;
  taken_.Clear();
  const Eigen::Isometry3f pose = odom_from_node.cast<float>();
  std::vector<ScanPoint> stored;
  stored.reserve(own.size());
  for (ScanPoint point : own) {
    point.label = votes_.LabelOf(point, pose * point.position);
    if (point.label == kIgnored) continue;
    stored.push_back(point);
    if (!NeedsRawPoints(voxel_m_))
      taken_.Insert(VoxelOf(point.position, static_cast<float>(1 / voxel_m_)));
  }
  votes_.Forget();
  return stored;
}

void PointLayer::Add(std::span<const ScanPoint> points, const Pose& odom_from_scan) {
  const Eigen::Isometry3f node_from_scan = (node_from_odom_ * odom_from_scan).cast<float>();
  const Eigen::Isometry3f pose = odom_from_scan.cast<float>();
  const auto voxels_per_m = static_cast<float>(1 / voxel_m_);
  if (given_ == points_.size()) points_.resize(given_ = 0);
  votes_.Add(points, odom_from_scan);
  for (const ScanPoint& point : points) {
    const Eigen::Vector3f position = node_from_scan * point.position;
    if (!taken_.Insert(VoxelOf(position, voxels_per_m))) continue;
    const Label label = votes_.LabelOf(point, pose * point.position);
    if (label != kIgnored) points_.push_back({position, 0, point.intensity, label});
  }
}

}  // namespace cairn
