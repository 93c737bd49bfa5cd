#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "cairn/error.h"
#include "cairn/slam.h"
#include "geometry/lie.h"
#include "sensors/scan_shape.h"

namespace cairn {

// Ends a run whose clouds would give a wrong track however well they register.
class InputCheck {
 public:
  explicit InputCheck(double max_range_m) : max_range_m_(max_range_m) {}

  // Takes each scan's shape with its result, in order.
  void Observe(const ScanShape& shape, const ScanResult& result) {
    if (!shape.is_known()) return;
    if (!has_sound_scan_) {
      const std::optional<std::string> fault = shape.Fault(max_range_m_);
      if (fault && ++faulty_ == kScansInARow) throw Error("in the first scans, " + *fault);
      has_sound_scan_ = !fault;
    }
    // Clouds in a fixed frame register as standing still, while the sensor wanders through them.
    const Pose step = odom_from_stop_.inverse() * result.odom_from_scan;
    if (!at_stop_.is_known() || result.state == TrackingState::kLost ||
        step.translation().norm() > kStillM || AngleOf(step) > kStillRad) {
      at_stop_ = shape;
      odom_from_stop_ = result.odom_from_scan;
      last_points_ = SIZE_MAX;
    }
    growing_ = shape.points() > std::exchange(last_points_, shape.points()) ? growing_ + 1 : 0;
    if (growing_ == 0) densest_before_ = shape.densest();
    if (growing_ >= 2 * kScansInARow && shape.densest() > 2 * densest_before_) {
      throw Error(
          "each cloud holds the last and more, so they are a growing map; give the single scans, "
          "in the sensor's own frame");
    }
    const bool has_left = (shape.centre() - at_stop_.centre()).norm() > kStillM &&
                          shape.MovedShare(at_stop_) > kMovedShare;
    away_ = has_left ? away_ + 1 : 0;
    if (away_ < kScansInARow) return;
    throw Error(
        "the scene stands still in the clouds while the sensor moves through it, so they are in a "
        "fixed frame such as odom or map; give the clouds in the sensor's own frame");
  }

 private:
  static constexpr int kScansInARow = 5;
  static constexpr double kStillM = 1;
  static constexpr double kStillRad = 10 * kDegree;
  // Lorries on both sides of a parked sensor move under 0.1, and only if its clouds were thinned.
  static constexpr double kMovedShare = 0.25;

  double max_range_m_;
  bool has_sound_scan_ = false;
  int faulty_ = 0;
  ScanShape at_stop_;  // The first since the pose has been where it is.
  Pose odom_from_stop_ = Pose::Identity();
  int away_ = 0;
  size_t last_points_ = 0;
  int growing_ = 0;  // Scans in a row.
  float densest_before_ = 0;
};

}  // namespace cairn
