#pragma once

#include <utility>

#include "odometry/odometry.h"
#include "slam/frame.h"

namespace cairn {

// One pass over a run's scans: steps 2 and 3, and all that starts anew when a calibration is found.
class OdometryPass {
 public:
  explicit OdometryPass(const Options& options);

  // From the first scan again, with what this one has found.
  OdometryPass Rewound() const { return {odometry_.Rewound(), map_.Emptied()}; }

  // Takes the next frame, and says in it whether it is to be mapped.
  void Register(Frame& frame);
  void Map(Frame& frame);

  size_t scans() const { return scans_; }
  Odometry& odometry() { return odometry_; }
  const Odometry& odometry() const { return odometry_; }
  const LocalMap& map() const { return map_; }

 private:
  OdometryPass(Odometry odometry, LocalMap map)
      : odometry_(std::move(odometry)), map_(std::move(map)) {}

  Odometry odometry_;
  LocalMap map_;
  size_t scans_ = 0;
  bool has_map_ = false;
  int lost_ = 0;  // Scans in a row.
  double scrolled_at_m_ = 0;
  Pose odom_from_mapped_ = Pose::Identity();  // The last scan that was.
};

}  // namespace cairn
