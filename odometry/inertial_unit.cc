#include "odometry/inertial_unit.h"

#include <fmt/format.h>

#include <utility>

#include "geometry/lie.h"
#include "odometry/settings.h"

namespace cairn {
namespace {

using Eigen::Vector3d;

constexpr double kMarginS = 0.4;  // A sweep and a delay.
constexpr double kLongestCheckS = 600;
// The first readings take the sensor's own acceleration for gravity.
constexpr double kFirstGravityErrorMps2 = 2;
// Errors that blur a map.
constexpr double kHarmfulDelayS = 0.004;
constexpr double kHarmfulRotationRad = 1.5 * kDegree;
// Errors that a user should hear of.
constexpr double kNotableDelayS = 0.01;
constexpr double kNotableRotationRad = 5 * kDegree;

}  // namespace

InertialUnit InertialUnit::Rewound(const State& state) const {
  InertialUnit next;
  if (stream_.empty()) return next;
  next.scales_ = scales_;
  next.start_ = scales_.gyroscope == 0 ? start_ : state;
  next.may_doubt_ = may_doubt_;
  next.doubted_ = doubted_;
  return next;
}

void InertialUnit::Start(Belief& belief) const {
  State& state = belief.mean;
  state.gyroscope_bias = start_->gyroscope_bias;
  state.accelerometer_bias = start_->accelerometer_bias;
  state.lidar_from_imu = start_->lidar_from_imu;
  state.imu_delay_s = start_->imu_delay_s;
  state.gravity.setZero();
  Eigen::Vector<double, 10> sigmas;
  sigmas << Vector3d::Constant(kFilter.gyroscope_bias_radps),
      Vector3d::Constant(kFilter.accelerometer_bias_mps2),
      Vector3d::Constant(kFilter.imu_rotation_rad), kFilter.imu_delay_s;
  belief.Reset(State::kGyroscopeBias, sigmas);
}

void InertialUnit::Receive(const DownsampledScan& scan, double time_s, Belief& belief) {
  if (scan.imu.empty()) return;
  const bool is_first = stream_.empty();
  for (const ImuSample& sample : scan.imu) {
    stream_.Add(time_s + sample.time_s, sample.turn_rate.cast<double>(),
                sample.acceleration.cast<double>());
    has_acceleration_ |= !sample.acceleration.isZero();
  }
  if (is_first) {
    declared_ = scan.lidar_from_imu;
    if (scan.base_from_lidar && declared_) base_up_ = scan.base_from_lidar->linear().row(2);
    if (!start_) {
      start_.emplace().lidar_from_imu = declared_.value_or(Pose::Identity());
      scales_.accelerometer = ImuCheck::ScaleAtRest(stream_, base_up_, *start_);
    }
    Start(belief);
  }
  State& state = belief.mean;
  if (!state.gravity.isZero() || scales_.accelerometer == 0) return;
  constexpr double kHalfS = 0.05;
  const InertialMotion imu(stream_, scales_);
  const Vector3d force = imu.Integrate(state, time_s, time_s + kHalfS).velocity -
                         imu.Integrate(state, time_s, time_s - kHalfS).velocity;
  state.gravity = -kFilter.gravity_mps2 * (state.pose.linear() * force).normalized();
  belief.Reset(State::kGravity, Vector3d::Constant(kFirstGravityErrorMps2));
}

std::optional<InertialMotion> InertialUnit::Motion(double from_s, double to_s) const {
  if (scales_.gyroscope == 0 || stream_.Coverage(from_s, to_s) < 0.3) return std::nullopt;
  return InertialMotion(stream_, scales_);
}

bool InertialUnit::Observe(const ImuCheck::Step& step, Belief& belief) {
  if (stream_.Coverage(step.from_s, step.to_s) < 0.99 || !check_.Add(step)) return false;
  may_doubt_ = false;
  doubted_.reset();
  State found = belief.mean;
  if (check_.Judge(stream_, base_up_, scales_, found)) {
    found.gyroscope_bias.setZero();
    found.accelerometer_bias.setZero();
    start_ = found;
    Start(belief);
    return true;
  }
  // Not while the filter is still on its way.
  const State::Vector moved = found.Minus(*start_);
  const State::Vector sigmas = belief.covariance.diagonal().cwiseSqrt();
  return std::abs(moved[State::kImuDelay]) > kHarmfulDelayS + 10 * sigmas[State::kImuDelay] ||
         moved.segment<3>(State::kImuRotation).norm() >
             kHarmfulRotationRad + 5 * sigmas.segment<3>(State::kImuRotation).norm();
}

bool InertialUnit::Doubt() {
  if (stream_.empty() || !std::exchange(may_doubt_, false)) return false;
  doubted_ = std::exchange(scales_, {0, 0});
  return true;
}

bool InertialUnit::Acquit() {
  if (!doubted_) return false;
  scales_ = *std::exchange(doubted_, {});
  return true;
}

void InertialUnit::ForgetBefore(double time_s) {
  check_.ForgetBefore(time_s - kLongestCheckS);
  stream_.ForgetBefore(std::min(time_s, check_.first_time_s()) - kMarginS);
}

std::optional<ImuCalibration> InertialUnit::Report(const State& state) const {
  if (stream_.empty()) return std::nullopt;
  ImuCalibration found{scales_.gyroscope, scales_.accelerometer, state.lidar_from_imu,
                       state.imu_delay_s, state.gyroscope_bias,  state.accelerometer_bias};
  const auto note = [&](bool holds, std::string sentence) {
    if (holds) found.findings.push_back(std::move(sentence));
  };
  note(scales_.gyroscope == 0, "The IMU is left out: its gyroscope disagrees with the lidar.");
  if (scales_.gyroscope == 0) return found;
  note(scales_.gyroscope == kDegree, "The IMU's gyroscope counts in degrees per second.");
  note(scales_.gyroscope < 0, "The IMU's gyroscope has the opposite sign.");
  note(scales_.accelerometer == 0 && has_acceleration_,
       "The IMU's accelerometer is left out: it lacks gravity, or disagrees with the lidar.");
  note(scales_.accelerometer < 0, "The IMU's accelerometer has the opposite sign.");
  const double angle =
      AngleOf(declared_.value_or(Pose::Identity()).inverse() * state.lidar_from_imu);
  note(angle > kNotableRotationRad,
       fmt::format("The IMU's axes are {:.0f} degrees from {}.", angle / kDegree,
                   declared_ ? "those given" : "the lidar's"));
  note(std::abs(state.imu_delay_s) > kNotableDelayS,
       fmt::format("The IMU's stamps are {:.0f} ms {}.", 1000 * std::abs(state.imu_delay_s),
                   state.imu_delay_s > 0 ? "late" : "early"));
  return found;
}

}  // namespace cairn
