#include "submaps/point_layer.h"

namespace cairn {

void PointLayer::Add(std::span<const ThinPoint> points, const Pose& node_from_scan) {
  const Eigen::Isometry3f pose = node_from_scan.cast<float>();
  size_t size = points_.size();
  points_.resize(size + points.size());
  for (const ThinPoint& point : points) {
    const Eigen::Vector3f position = pose * point.position;
    const Eigen::Vector3i voxel = VoxelOf(position, voxels_per_m_);
    uint64_t& block = taken_[PackVoxel({voxel.x() >> 2, voxel.y() >> 2, voxel.z() >> 2})];
    const uint64_t bit = uint64_t{1}
                         << ((voxel.x() & 3) | (voxel.y() & 3) << 2 | (voxel.z() & 3) << 4);
    points_[size] = {position, 0, point.intensity, point.label};
    size += (block & bit) == 0 ? 1 : 0;
    block |= bit;
  }
  points_.resize(size);
}

void PointLayer::Clear() {
  points_.clear();
  taken_.clear();
}

}  // namespace cairn
