#pragma once

#include <Eigen/Core>
#include <deque>

namespace cairn {

// An IMU's readings in order of time, in its own axes and units.
class ImuStream {
 public:
  struct Reading {
    double time_s = 0;
    Eigen::Vector3d gyroscope = Eigen::Vector3d::Zero();
    Eigen::Vector3d accelerometer = Eigen::Vector3d::Zero();
    // Whether an axis has stayed at the largest value that it ever had.
    bool is_gyroscope_saturated = false;
    bool is_accelerometer_saturated = false;
  };

  // One that is not later than the last is passed over. Returns whether it was taken.
  bool Add(double time_s, const Eigen::Vector3d& gyroscope, const Eigen::Vector3d& accelerometer);
  // Keeps what is needed from this time on.
  void ForgetBefore(double time_s);

  const std::deque<Reading>& readings() const { return readings_; }
  bool empty() const { return readings_.empty(); }

  // The share of this time for which there are readings.
  double Coverage(double from_s, double to_s) const;

  // A stretch of time within which the readings change evenly.
  struct Interval {
    Reading from;
    Reading to;
    double gap_s = 0;  // The time between the readings around it, beyond what any IMU has.
  };
  // The one that begins at `from_s`, and leads towards `to_s` in either direction. Before the first
  // reading and after the last, these hold. The stream must not be empty.
  Interval Next(double from_s, double to_s) const;

 private:
  std::deque<Reading> readings_;
  double most_gyroscope_ = 0;
  double most_accelerometer_ = 0;
};

}  // namespace cairn
