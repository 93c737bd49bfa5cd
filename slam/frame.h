#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "cairn/slam.h"
#include "descriptors/place_index.h"
#include "geometry/lie.h"
#include "loop/submap.h"
#include "odometry/imu_rate.h"
#include "submaps/local_map.h"

namespace cairn {

// How the odom frame and the travel of the results so far stand to those of a later pass.
struct Continuation {
  // So that `again`, of the later pass, is where `first` was.
  static Continuation Between(const ScanResult& first, const ScanResult& again) {
    return {Normalized(first.odom_from_scan * again.odom_from_scan.inverse()),
            first.travel_m - again.travel_m};
  }

  ScanResult Apply(ScanResult result) const {
    result.odom_from_scan = first_odom_from_odom * result.odom_from_scan;
    result.travel_m += travel_offset_m;
    return result;
  }

  Pose first_odom_from_odom = Pose::Identity();
  double travel_offset_m = 0;
};

// One scan on its way through the pipeline.
struct Frame {
  size_t index = 0;
  // The run starts anew with the frame whose index is 0, when a calibration has been found. Then
  // the scans that have had their result come a second time.
  bool is_repeat = false;
  DownsampledScan downsampled;
  ScanResult result;
  Matrix6d lidar_covariance = Matrix6d::Identity();   // Of its registration alone.
  Eigen::Vector3d gravity = Eigen::Vector3d::Zero();  // In the odom frame, if an IMU feels it.
  bool is_gravity_confirmed = false;  // By motion, which shows the IMU's axes and sign.
  std::vector<ImuPose> imu_poses;     // Since the scan before.
  bool is_mapped = false;             // Whether it went into the local map.
  bool starts_piece = false;          // Whether that was emptied for it.
  std::vector<Cell> view;             // The map's cells that the scan hit, in its frame.
  UnloadedCells unloaded;
  std::optional<UnloadedCells> snapshot;  // The rest of the local map, when it is time to save.
  Continuation continuation;

  // Whether the map holds its pose.
  bool is_registered() const {
    return starts_piece || result.state == TrackingState::kTracking ||
           result.state == TrackingState::kDegenerate;
  }
  PlaceView AsPlace() const { return {downsampled, view, result.odom_from_scan, result.travel_m}; }
  Keyframe AsKeyframe() const { return {downsampled, result.fit, lidar_covariance}; }

  // Makes the result go on from those before it, whichever pass they came from.
  void Continue() { result = std::exchange(continuation, {}).Apply(result); }
};

// What follows the front end, and tells where in the map its frames are.
class BackEnd {
 public:
  virtual ~BackEnd() = default;

  // Sets the frame's `map_from_scan` and `map_covariance`.
  virtual void Add(Frame& frame) = 0;
  // With a sink, the scans go there, and not into the result.
  virtual SlamResult Result(const Slam::Sink& sink) const = 0;
};

}  // namespace cairn
