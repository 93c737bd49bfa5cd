#pragma once

#include <vector>

#include "submaps/map_file.h"
#include "submaps/point_layer.h"

namespace cairn {

// The nodes, and what has been stored for each: the cells that it first saw, and its points.
class Submaps {
 public:
  // `file` must outlive this object.
  Submaps(MapFile& file, const MapOptions& options);

  const std::vector<Node>& nodes() const { return nodes_; }

  // The last node at or before a scan. Scans before the first node are the first node's.
  size_t NodeOf(size_t scan) const;

  void AddNode(Node node, const Pose& map_from_node);

  // Adds to the newest node's point layer, if the sensor has moved enough since the last time.
  void AddPoints(std::span<const ThinPoint> points, const ScanResult& scan);
  // Stores that layer.
  void FlushPoints();

  void Store(const UnloadedCells& unloaded, size_t scan);

  // The stored cells that were in the local map at a node's scan, in the odom frame. They belong
  // to it and to the nodes before it, which saw them first.
  GridLevels Reload(size_t node) const;

 private:
  MapFile& file_;
  float cell_m_;
  std::vector<Node> nodes_;
  PointLayer layer_;
  Pose odom_from_layered_ = Pose::Identity();  // The last scan whose points were taken.
};

}  // namespace cairn
