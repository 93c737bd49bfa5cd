#include "sensors/imu_stream.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

constexpr double kLeastPeriodS = 1e-4;  // A reading that comes again has its time rounded anew.
constexpr double kUsualPeriodS = 0.03;  // At most.
constexpr double kLongestGapS = 0.25;   // Across a longer one, the readings tell nothing.

// No gyroscope ends below 2 rad/s, and no accelerometer below 2 g. A steady reading that is lower
// is just steady.
bool IsSaturated(const Eigen::Vector3d& now, const Eigen::Vector3d& before, double least,
                 double& most) {
  most = std::max(most, now.cwiseAbs().maxCoeff());
  return most > least && (now.array() == before.array() && now.array().abs() > 0.98 * most).any();
}

ImuStream::Reading Between(const ImuStream::Reading& a, const ImuStream::Reading& b,
                           double time_s) {
  const double share = &a == &b ? 0 : (time_s - a.time_s) / (b.time_s - a.time_s);
  return {time_s, a.gyroscope + share * (b.gyroscope - a.gyroscope),
          a.accelerometer + share * (b.accelerometer - a.accelerometer), b.is_gyroscope_saturated,
          b.is_accelerometer_saturated};
}

}  // namespace

bool ImuStream::Add(double time_s, const Eigen::Vector3d& gyroscope,
                    const Eigen::Vector3d& accelerometer) {
  if (!empty() && !(time_s > readings_.back().time_s + kLeastPeriodS)) return false;
  const Reading last = empty() ? Reading() : readings_.back();
  const double least =
      readings_.empty() ? INFINITY : 1.9 * (last.accelerometer.norm() < 4 ? 1 : 9.81);
  readings_.push_back({time_s, gyroscope, accelerometer,
                       IsSaturated(gyroscope, last.gyroscope, 2, most_gyroscope_),
                       IsSaturated(accelerometer, last.accelerometer, least, most_accelerometer_)});
  return true;
}

void ImuStream::ForgetBefore(double time_s) {
  while (readings_.size() > 1 && readings_[1].time_s < time_s) readings_.pop_front();
}

double ImuStream::Coverage(double from_s, double to_s) const {
  if (empty()) return 0;
  double covered_s = 0;
  for (double time_s = from_s; time_s < to_s;) {
    const Interval interval = Next(time_s, to_s);
    if (interval.gap_s < kLongestGapS) covered_s += interval.to.time_s - time_s;
    time_s = interval.to.time_s;
  }
  return covered_s / (to_s - from_s);
}

ImuStream::Interval ImuStream::Next(double from_s, double to_s) const {
  const auto after = to_s > from_s
                         ? std::ranges::upper_bound(readings_, from_s, {}, &Reading::time_s)
                         : std::ranges::lower_bound(readings_, from_s, {}, &Reading::time_s);
  const Reading& a = after == readings_.begin() ? *after : *(after - 1);
  const Reading& b = after == readings_.end() ? readings_.back() : *after;
  if (after != readings_.end()) to_s = std::min(to_s, b.time_s);
  if (after != readings_.begin()) to_s = std::max(to_s, a.time_s);
  const double gap_s = &a != &b
                           ? b.time_s - a.time_s
                           : 2 * std::max(std::abs(from_s - a.time_s), std::abs(to_s - a.time_s));
  return {Between(a, b, from_s), Between(a, b, to_s), std::max(gap_s - kUsualPeriodS, 0.0)};
}

}  // namespace cairn
