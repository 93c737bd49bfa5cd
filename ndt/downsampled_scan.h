#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "ndt/correction.h"
#include "ndt/grid.h"
#include "ndt/voxel_cloud.h"
#include "sensors/sweep.h"

namespace cairn {

// The centroid of one voxel of a VoxelCloud.
struct ScanPoint {
  Eigen::Vector3f position;
  float phase = 0;  // When in the sweep it was measured, from -0.5 to 0.5.
  float intensity = 0;
  Label label = kAnyClass;
};

// What SE-NDT registers: a scan's cells from fine to coarse.
struct CellLevels : std::array<std::vector<Cell>, kGridLevels> {
  Eigen::Vector3f ground_normal = Eigen::Vector3f::Zero();
};

// A labelled scan as registration and the map need it. Voxels labelled kIgnored are left out.
struct DownsampledScan {
  // Replaces the content, reusing memory. `cloud` must have been made from the scan's points, after
  // turning them by the inverse of `scan_from_cloud`.
  void Assign(const Scan& scan, const VoxelCloud& cloud,
              const Eigen::Matrix3f& scan_from_cloud = Eigen::Matrix3f::Identity());

  // After Assign: keeps every raw point of its voxels too.
  void KeepRawPoints(const Scan& scan, const VoxelCloud& cloud);

  // From points that were thinned and corrected before.
  static DownsampledScan Of(std::span<const ScanPoint> points);

  // For a scan without point times: takes its sweep to have started half a turn away.
  void StartOpposite();

  // Gives every point and the mean of every cell the position `move(position, phase)`.
  template <class Move>
  void Apply(const Move& move) {
    for (ScanPoint& point : points) point.position = move(point.position, point.phase);
    for (ScanPoint& point : raw_points) point.position = move(point.position, point.phase);
    for (std::vector<Cell>& level : cells) {
      for (Cell& cell : level) cell.shape.mean = move(cell.shape.mean, cell.phase);
    }
  }

  std::vector<ScanPoint> points;
  std::vector<ScanPoint> raw_points;  // Only for a point layer that is finer than the voxels.
  CellLevels cells;                   // An even sample, at most a few thousand per level.
  double time_s = 0;                  // Of the middle of the sweep.
  double sweep_s = 0;  // Zero without point times; phases then follow the azimuth, clockwise.
  float middle = 0;    // Then: the AzimuthPhase at which the sweep is half done.
  std::optional<Pose> prior;
  std::vector<ImuSample> imu;  // With times relative to the middle of the sweep.
  Pose base_from_lidar = Pose::Identity();
};

// Whether a point layer with this spacing is finer than a DownsampledScan's points.
inline bool NeedsRawPoints(double voxel_m) { return voxel_m < 0.999 * VoxelCloud::kVoxelM; }

// Grids of these points alone.
GridLevels GridsOf(std::span<const ScanPoint> points, float finest_cell_m);

}  // namespace cairn
