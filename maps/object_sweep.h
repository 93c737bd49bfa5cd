#pragma once

#include <span>
#include <vector>

#include "maps/object_finder.h"

namespace cairn {

// Finds a map's objects node by node, and holds only the points that later nodes can add to.
class ObjectSweep {
 public:
  // It lets go of points once it has more than `most_points`.
  ObjectSweep(const ClassSet& classes, std::span<const Pose> map_from_nodes,
              size_t most_points = 200'000);

  // Takes the nodes in order.
  void Add(size_t node, const Pose& map_from_points, std::span<const ScanPoint> points);
  std::vector<MapObject> Finish() &&;

  size_t points_held() const { return finder_.size(); }

 private:
  // The last nodes that can see a tile, and it or one beside it.
  struct Tile {
    size_t last_node = 0;
    size_t last_node_around = 0;
  };

  VoxelKey KeyOf(const Eigen::Vector3d& position) const;
  Tile TileAt(const Eigen::Vector3d& position) const;
  // Takes the objects that no node from this one on can see.
  void SettleBefore(size_t node);

  Eigen::Vector3d origin_;
  ObjectFinder finder_;
  tsl::robin_map<VoxelKey, Tile, VoxelKeyHash> tiles_;
  size_t most_points_;
  size_t settled_before_ = 0;
  std::vector<MapObject> objects_;
};

}  // namespace cairn
