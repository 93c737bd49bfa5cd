#include "slam/odometry_pass.h"

#include "submaps/spacing.h"

namespace cairn {

constexpr int kMostLostScans = 3;  // The last of them starts a new piece of map.

OdometryPass::OdometryPass(const Options& options)
    : odometry_(options.sensor),
      map_(static_cast<float>(options.map.cell_m), static_cast<float>(options.sensor.max_range_m)) {
}

void OdometryPass::Register(Frame& frame) {
  frame.index = scans_++;
  frame.unloaded = {};
  frame.view.clear();
  const TimedState last = odometry_.state();
  ScanResult& result = frame.result;
  result = odometry_.Track(frame.downsampled, map_.levels());
  frame.imu_poses.clear();
  if (has_map_) frame.imu_poses = PosesBetween(odometry_.imu().stream(), last, odometry_.state());
  const bool is_skipped = result.state == TrackingState::kSkipped;
  if (!is_skipped) lost_ = result.state == TrackingState::kLost ? lost_ + 1 : 0;
  frame.starts_piece = !is_skipped && (!has_map_ || lost_ == kMostLostScans);
  const bool is_new =
      frame.downsampled.is_key || IsCellStep(odom_from_mapped_.inverse() * result.odom_from_scan);
  frame.is_mapped = frame.starts_piece || (frame.is_registered() && is_new);
  if (frame.starts_piece && std::exchange(has_map_, true)) {
    frame.unloaded = map_.UnloadAll();
    odometry_.StartPiece(frame.downsampled, map_.levels().grids[0].cell_m(), result);
    lost_ = 0;
  }
  frame.lidar_covariance = odometry_.lidar_covariance();
  frame.gravity = odometry_.state().state.gravity;
  frame.is_gravity_confirmed = odometry_.imu().is_gravity_confirmed();
}

void OdometryPass::Map(Frame& frame) {
  const ScanResult& result = frame.result;
  odom_from_mapped_ = result.odom_from_scan;
  if (!frame.downsampled.is_key) map_.Classify(result.odom_from_scan, frame.downsampled.points);
  map_.Insert(frame.downsampled.points, result.odom_from_scan, frame.index, result.travel_m,
              !frame.downsampled.cells.detail.empty());
  if (frame.downsampled.is_key || frame.starts_piece) map_.ViewOfLastScan(frame.view);
  if (frame.starts_piece || result.travel_m - scrolled_at_m_ < kScrollStepM) return;
  frame.unloaded = map_.Scroll();
  scrolled_at_m_ = result.travel_m;
}

}  // namespace cairn
