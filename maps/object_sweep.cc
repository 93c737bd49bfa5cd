#include "maps/object_sweep.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr float kSweepTileM = 25;  // Longer than any object.
constexpr int kTilesInView = 4;

}  // namespace

ObjectSweep::ObjectSweep(const ClassSet& classes, std::span<const Pose> map_from_nodes,
                         size_t most_points)
    : origin_(map_from_nodes.front().translation()),
      finder_(classes, origin_),
      most_points_(most_points) {
  for (size_t node = 0; node < map_from_nodes.size(); ++node) {
    for (int x = -kTilesInView - 1; x <= kTilesInView + 1; ++x) {
      for (int y = -kTilesInView - 1; y <= kTilesInView + 1; ++y) {
        Tile& tile = tiles_[KeyOf(map_from_nodes[node].translation() +
                                  kSweepTileM * Eigen::Vector3d(x, y, 0))];
        tile.last_node_around = node;
        if (std::max(std::abs(x), std::abs(y)) <= kTilesInView) tile.last_node = node;
      }
    }
  }
}

VoxelKey ObjectSweep::KeyOf(const Eigen::Vector3d& position) const {
  const Eigen::Vector3f offset = (position - origin_).cast<float>();
  return PackVoxel(VoxelOf({offset.x(), offset.y(), 0}, 1 / kSweepTileM));
}

ObjectSweep::Tile ObjectSweep::TileAt(const Eigen::Vector3d& position) const {
  const auto tile = tiles_.find(KeyOf(position));
  return tile == tiles_.end() ? Tile() : tile->second;
}

void ObjectSweep::Add(size_t node, const Pose& map_from_points, std::span<const ScanPoint> points) {
  if (finder_.size() > most_points_) {
    SettleBefore(node);
    // A place that is seen again and again must not be searched each time.
    most_points_ = std::max(most_points_, 2 * finder_.size());
  }
  for (const ScanPoint& point : points)
    finder_.Add(map_from_points * point.position.cast<double>(), point.label);
}

void ObjectSweep::SettleBefore(size_t node) {
  for (const FoundObject& found : finder_.Find()) {
    const size_t last = TileAt(found.object.centre).last_node;
    if (last >= settled_before_ && last < node) objects_.push_back(found.object);
  }
  settled_before_ = node;
  finder_.Forget(
      [&](const Eigen::Vector3d& position) { return TileAt(position).last_node_around < node; });
}

std::vector<MapObject> ObjectSweep::Finish() && {
  SettleBefore(SIZE_MAX);
  return std::move(objects_);
}

}  // namespace cairn
