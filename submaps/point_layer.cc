#include "submaps/point_layer.h"

namespace cairn {

std::vector<ScanPoint> PointLayer::Labelled(std::span<const ScanPoint> points) {
  const Eigen::Isometry3f pose = odom_from_node_.cast<float>();
  std::vector<ScanPoint> labelled;
  labelled.reserve(points.size());
  for (ScanPoint point : points) {
    point.label = votes_.LabelOf(point, pose * point.position);
    if (point.label != kIgnored) labelled.push_back(point);
  }
  return labelled;
}

std::vector<ScanPoint> PointLayer::Begin(std::span<const ScanPoint> own,
                                         const Pose& odom_from_node) {
  odom_from_node_ = odom_from_node;
  later_.clear();
  taken_.Clear();
  std::vector<ScanPoint> stored = Labelled(own);
  if (!NeedsRawPoints(voxel_m_)) {
    for (const ScanPoint& point : stored)
      taken_.Insert(VoxelOf(point.position, static_cast<float>(1 / voxel_m_)));
  }
  votes_.Forget();
  return stored;
}

void PointLayer::Add(std::span<const ScanPoint> points, const Pose& odom_from_scan) {
  const Eigen::Isometry3f node_from_scan =
      (odom_from_node_.inverse() * odom_from_scan).cast<float>();
  const auto voxels_per_m = static_cast<float>(1 / voxel_m_);
  votes_.Add(points, odom_from_scan);
  for (const ScanPoint& point : points) {
    const Eigen::Vector3f position = node_from_scan * point.position;
    if (taken_.Insert(VoxelOf(position, voxels_per_m)))
      later_.push_back({position, 0, point.intensity, point.label, point.vote});
  }
}

}  // namespace cairn
