#include "odometry/deskew.h"

#include "geometry/lie.h"

namespace cairn {

Deskew::Deskew(const State& state, const SweepModel& sweep)
    : even_(sweep.sweep_s * state.twist, sweep.elevation_rad) {
  if (sweep.imu == nullptr || sweep.sweep_s == 0) return;
  even_ = Correction(Vector6d::Zero(), sweep.elevation_rad);
  path_.resize(kSteps + 1, Eigen::Isometry3f::Identity());
  // What the lidar has found the gyroscope to miss.
  Vector6d missed = Vector6d::Zero();
  missed.tail<3>() = state.twist.tail<3>() -
                     sweep.imu->Integrate(state, sweep.time_s, sweep.time_s).last_angular_velocity;
  for (const int way : {-1, 1}) {
    const double step_s = way * sweep.sweep_s / kSteps;
    State moved = state;
    for (int step = 1; step <= kSteps / 2; ++step) {
      moved =
          sweep.imu->Coast(moved, sweep.time_s + (step - 1) * step_s, sweep.time_s + step * step_s);
      path_[kSteps / 2 + way * step] =
          (state.pose.inverse() * moved.pose * Exp(step * step_s * missed)).cast<float>();
    }
  }
}

}  // namespace cairn
