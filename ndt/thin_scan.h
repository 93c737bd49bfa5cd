#pragma once

#include <array>
#include <span>
#include <vector>

#include "ndt/correction.h"
#include "ndt/grid.h"
#include "ndt/voxel_cloud.h"

namespace cairn {

// The centroid of one voxel of a VoxelCloud.
struct ThinPoint {
  Eigen::Vector3f position;
  float phase = 0;  // When in the sweep it was measured, from -0.5 to 0.5.
  float intensity = 0;
  Label label = kAnyClass;
};

// What SE-NDT registers: a scan's cells from fine to coarse.
using CellLevels = std::array<std::vector<Cell>, kGridLevels>;

// A labelled scan as registration and the map need it. Voxels labelled kIgnored are left out.
struct ThinScan {
  // Replaces the content, reusing memory. `cloud` must have been made from `scan`.
  void Assign(const Scan& scan, const VoxelCloud& cloud);

  void Apply(const Correction& correction);

  std::vector<ThinPoint> points;
  CellLevels cells;    // An even sample, at most a few thousand per level.
  double time_s = 0;   // Of the middle of the sweep.
  double sweep_s = 0;  // Zero without point times; phases then follow the azimuth, clockwise.
};

// Grids of these points alone.
GridLevels GridsOf(std::span<const ThinPoint> points, float finest_cell_m);

}  // namespace cairn
