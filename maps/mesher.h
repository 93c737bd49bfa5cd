#pragma once

#include <span>

#include "maps/cloud_writer.h"
#include "maps/saved_map.h"
#include "maps/tile_store.h"

namespace cairn {

// A surface through points, a tile at a time. Planes fitted around each voxel give signed distances
// on a lattice (Hoppe and others, 1992), whose zero level becomes a surface net (Gibson, 1998).
class Mesher {
 public:
  struct Sample {
    Eigen::Vector3f position;
    Eigen::Vector3f to_sensor;
    Label label = kAnyClass;
    uint32_t rgb = kUnpainted;
  };

  explicit Mesher(double voxel_m);

  // They were seen from this route, which tells a surface's front.
  void Add(std::span<const PlacedPoint> points, const Route& route);
  void WriteTo(CloudWriter& writer, const ClassSet& classes, bool is_painted);

 private:
  double voxel_m_;
  TileStore<Sample> samples_;  // With a margin, so that neighbouring tiles agree at their seam.
};

}  // namespace cairn
