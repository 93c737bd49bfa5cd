#include "submaps/point_layer.h"

namespace cairn {

void PointLayer::Add(std::span<const ScanPoint> points, const Pose& node_from_scan) {
  const Eigen::Isometry3f pose = node_from_scan.cast<float>();
  size_t size = points_.size();
  points_.resize(size + points.size());
  for (const ScanPoint& point : points) {
    const Eigen::Vector3f position = pose * point.position;
    points_[size] = {position, 0, point.intensity, point.label};
    size += taken_.Insert(VoxelOf(position, voxels_per_m_)) ? 1 : 0;
  }
  points_.resize(size);
}

void PointLayer::Clear() {
  points_.clear();
  taken_.Clear();
}

}  // namespace cairn
