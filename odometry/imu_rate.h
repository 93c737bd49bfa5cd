#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "cairn/scan.h"
#include "cairn/slam.h"
#include "odometry/inertial_motion.h"

namespace cairn {

// Poses at the IMU's rate.

struct ImuPose {
  float time_s = 0;  // Relative to the scan's, as the pose is.
  Eigen::Vector3f position = Eigen::Vector3f::Zero();
  Eigen::Quaternionf rotation = Eigen::Quaternionf::Identity();

  Pose scan_from_lidar() const {
    return Eigen::Translation3d(position.cast<double>()) * rotation.cast<double>().normalized();
  }
};

// The filter's state at a scan, with what is needed to carry it on.
struct TimedState {
  State state;
  double time_s = 0;
  ImuScales scales;
};

// At each reading after one scan and up to the next. The readings give the shape of the path, and
// what they miss the next scan by is spread over it.
std::vector<ImuPose> PosesBetween(const ImuStream& stream, const TimedState& last,
                                  const TimedState& next);

// Carries the last scan's state on through readings as they come, and keeps them for the next scan.
// Threads may share it.
class ImuPredictor {
 public:
  std::optional<Motion> Add(double time_s, const Eigen::Vector3d& angular_velocity,
                            const Eigen::Vector3d& acceleration);

  // Those that no scan has had yet, relative to this time.
  std::vector<ImuSample> Take(double time_s);

  // `at_scan` has the scan's own time, and any odom frame.
  void Correct(const TimedState& at_scan, const ScanResult& result);

 private:
  std::mutex mutex_;
  ImuStream stream_;
  double taken_s_ = -INFINITY;
  std::optional<TimedState> latest_;
  Pose odom_from_state_ = Pose::Identity();
  Pose map_from_state_ = Pose::Identity();
  double scan_time_s_ = 0;
};

}  // namespace cairn
