#include "odometry/imu_check.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "geometry/lie.h"
#include "odometry/settings.h"

namespace cairn {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

constexpr size_t kMostSteps = 256;
constexpr double kMostDelayS = 0.15;
constexpr double kDelayStepS = 0.005;
constexpr double kMostBiasRadps = 0.1;
// What the lidar itself may be off by.
constexpr double kStepErrorRad = 0.1 * kDegree;
constexpr double kAccelerationErrorMps2 = 0.1;
constexpr double kBaselineS = 0.4;  // Over which a velocity is measured.
// A calibration gives way to one that leaves so many times less unexplained.
constexpr double kClearly = 4;

double Quantile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  const auto at =
      values.begin() + static_cast<ptrdiff_t>(share * static_cast<double>(values.size()));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

// The mean of all but the largest tenth, which may be the lidar's faults.
double TrimmedMean(const std::vector<double>& values) {
  const double most = Quantile(values, 0.9);
  double sum = 0;
  for (const double value : values) sum += std::min(value, most);
  return sum / static_cast<double>(values.size());
}

// The rotation R for which the sum of a.dot(R * b) is largest, from the sum of a * b^T (Davenport).
Matrix3d BestRotation(const Matrix3d& sum) {
  const Vector3d skew(sum(2, 1) - sum(1, 2), sum(0, 2) - sum(2, 0), sum(1, 0) - sum(0, 1));
  Eigen::MatrixXd gain(4, 4);
  gain << sum + sum.transpose() - sum.trace() * Matrix3d::Identity(), skew, skew.transpose(),
      sum.trace();
  const Eigen::Vector4d best =
      Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(gain).eigenvectors().col(3);
  return Eigen::Quaterniond(best).toRotationMatrix();
}

Vector3d RotationOf(const ImuCheck::Step& step) {
  return LogRotation(step.odom_from_start.linear().transpose() * step.odom_from_end.linear());
}

}  // namespace

struct ImuCheck::GyroscopeFit {
  double scale = 0;
  Matrix3d rotation = Matrix3d::Identity();
  double delay_s = 0;
  double misfit = INFINITY;  // The mean square, in radians.
};

bool ImuCheck::Add(const Step& step) {
  if (is_decided_) return false;
  if (steps_.size() == kMostSteps) steps_.pop_front();
  steps_.push_back(step);
  ++count_;
  return steps_.size() >= 8 && count_ % (count_ <= 64           ? 8
                                         : count_ <= kMostSteps ? 64
                                                                : kMostSteps) ==
                                   0;
}

ImuCheck::GyroscopeFit ImuCheck::FitGyroscope(const ImuStream& stream, double scale,
                                              const State& state, bool is_free) const {
  const InertialMotion imu(stream, {scale, 0});
  State raw;
  raw.imu_delay_s = state.imu_delay_s;
  GyroscopeFit fit{scale, state.lidar_from_imu.linear(), state.imu_delay_s};
  const auto count = static_cast<Eigen::Index>(steps_.size());
  Eigen::Matrix3Xd seen(3, count);
  Eigen::Matrix3Xd felt(3, count);
  Eigen::RowVectorXd seconds(count);
  for (Eigen::Index i = 0; i < count; ++i) {
    const Step& step = steps_[i];
    seen.col(i) = RotationOf(step);
    felt.col(i) = LogRotation(imu.Integrate(raw, step.from_s, step.to_s).rotation);
    seconds[i] = step.to_s - step.from_s;
  }
  Vector3d bias = Vector3d::Zero();
  for (int round = 0; round < 3; ++round) {
    // What the steps leave free stays as it is.
    const Matrix3d kept = static_cast<double>(count) * kStepErrorRad * kStepErrorRad *
                          state.lidar_from_imu.linear() / 10;
    if (is_free)
      fit.rotation = BestRotation((seen + bias * seconds).lazyProduct(felt.transpose()) + kept);
    bias = (fit.rotation.lazyProduct(felt) - seen).lazyProduct(seconds.transpose()) /
           seconds.squaredNorm();
    bias *= kMostBiasRadps / std::max(bias.norm(), kMostBiasRadps);
  }
  const Eigen::RowVectorXd squares =
      (fit.rotation.lazyProduct(felt) - bias * seconds - seen).colwise().squaredNorm();
  fit.misfit = TrimmedMean({squares.begin(), squares.end()});
  return fit;
}

bool ImuCheck::JudgeGyroscope(const ImuStream& stream, ImuScales& scales, State& state) {
  const double noise = kStepErrorRad * kStepErrorRad;
  const double motion = FitGyroscope(stream, 0, state, false).misfit;
  const double present = FitGyroscope(stream, scales.gyroscope, state, false).misfit;
  Matrix3d axes = Matrix3d::Zero();
  for (const Step& step : steps_) axes += RotationOf(step) * RotationOf(step).transpose();
  Eigen::SelfAdjointEigenSolver<Matrix3d> solver;
  const Vector3d spread = solver.computeDirect(axes / steps_.size()).eigenvalues();
  main_axis_ = spread[1] < 4 * noise && spread[2] > 25 * noise
                   ? Vector3d(solver.eigenvectors().col(2))
                   : Vector3d::Zero();
  is_decided_ = steps_.size() >= kMostSteps / 2 && motion > 100 * noise;
  if (present < kClearly * noise) return false;

  GyroscopeFit best;
  for (const double scale : {1.0, kDegree, -1.0}) {
    GyroscopeFit own;
    State shifted = state;
    const auto try_around = [&](double middle_s, int steps, double step_s) {
      for (int i = -steps; i <= steps; ++i) {
        shifted.imu_delay_s = middle_s + i * step_s;
        const GyroscopeFit fit = FitGyroscope(stream, scale, shifted, true);
        // Steady motion fits any delay.
        const auto cost = [](const GyroscopeFit& f) {
          return f.misfit * (1 + std::abs(f.delay_s) / kMostDelayS);
        };
        if (cost(fit) < cost(own)) own = fit;
      }
    };
    try_around(0, 5, kMostDelayS / 5);
    try_around(own.delay_s, 3, kDelayStepS);
    if (kClearly * own.misfit + noise < best.misfit) best = own;
  }
  if (best.misfit > motion / 2 + 25 * noise) return std::exchange(scales.gyroscope, 0) != 0;
  if (kClearly * best.misfit + noise > present) return false;
  scales.gyroscope = best.scale;
  state.lidar_from_imu.linear() = best.rotation;
  state.imu_delay_s = best.delay_s;
  return true;
}

double ImuCheck::AccelerationMisfit(const ImuStream& stream, const ImuScales& scales,
                                    const State& state) const {
  // Over a run of steps: the lidar's shift less what the readings add, and their change of
  // velocity.
  struct Run {
    double seconds = 0;
    Vector3d shift = Vector3d::Zero();
    Vector3d velocity = Vector3d::Zero();
  };
  State unbiased = state;
  unbiased.accelerometer_bias.setZero();
  const InertialMotion imu(stream, scales);
  const Vector3d lever = state.lidar_from_imu.translation();
  std::vector<Vector3d> gravities;
  Run last;
  Run run;
  double end_s = NAN;
  for (const Step& step : steps_) {
    if (std::exchange(end_s, step.to_s) != step.from_s) last = run = {};
    const InertialMotion::Delta delta = imu.Integrate(unbiased, step.from_s, step.to_s);
    const double seconds = step.to_s - step.from_s;
    run.shift += step.odom_from_end * lever - step.odom_from_start * lever -
                 run.velocity * seconds - step.odom_from_start.linear() * delta.position;
    run.velocity += step.odom_from_start.linear() * delta.velocity;
    if ((run.seconds += seconds) < kBaselineS) continue;
    if (last.seconds > 0) {
      gravities.emplace_back((run.shift / run.seconds - last.shift / last.seconds - last.velocity) *
                             2 / (run.seconds + last.seconds));
    }
    last = std::exchange(run, {});
  }
  if (gravities.size() < 3) return 0;
  // The odom frame tilts slowly, so each is compared with one a little before it.
  std::vector<double> squares;
  for (size_t i = 1; i < gravities.size(); ++i) {
    squares.push_back((gravities[i] - gravities[i - std::min<size_t>(i, 6)]).squaredNorm() / 2);
  }
  return TrimmedMean(squares);
}

// A robot on a floor rotates about one axis, and only its accelerations tell the rest.
bool ImuCheck::TurnAboutOnlyAxis(const ImuStream& stream, const ImuScales& scales,
                                 State& state) const {
  if (main_axis_.isZero() || scales.accelerometer == 0) return false;
  const double present = AccelerationMisfit(stream, scales, state);
  double least = (present - kAccelerationErrorMps2 * kAccelerationErrorMps2) / kClearly;
  const State given = state;
  for (int degrees = 10; degrees < 360 && least > 0; degrees += 10) {
    State other = given;
    other.lidar_from_imu.linear() =
        ExpRotation(degrees * kDegree * main_axis_) * given.lidar_from_imu.linear();
    const double misfit = AccelerationMisfit(stream, scales, other);
    if (misfit >= least) continue;
    least = misfit;
    state = other;
  }
  return !state.lidar_from_imu.isApprox(given.lidar_from_imu);
}

double ImuCheck::ScaleAtRest(const ImuStream& stream, const Vector3d& base_up, const State& state) {
  std::vector<double> sizes;
  Vector3d sum = Vector3d::Zero();
  for (const ImuStream::Reading& reading : stream.readings()) {
    sizes.push_back(reading.accelerometer.norm());
    sum += reading.accelerometer;
  }
  const double size = Quantile(sizes, 0.5);
  const double sign = base_up.dot(state.lidar_from_imu.linear() * sum.normalized()) < -0.7 ? -1 : 1;
  for (const double unit : {1.0, kFilter.gravity_mps2}) {
    if (std::abs(std::log(unit * size / kFilter.gravity_mps2)) < 0.5) return sign * unit;
  }
  return 0;
}

double ImuCheck::JudgeAccelerometer(const ImuStream& stream, const Vector3d& base_up,
                                    ImuScales scales, const State& state) {
  const double expected = scales.gyroscope == 0 ? 0 : ScaleAtRest(stream, base_up, state);
  if (expected == 0) return 0;
  const double present = scales.accelerometer;
  const auto misfit = [&](double scale) {
    scales.accelerometer = scale;
    return AccelerationMisfit(stream, scales, state);
  };
  const auto is_clearly_less = [](double a, double b) {
    return kClearly * a + kAccelerationErrorMps2 * kAccelerationErrorMps2 < b;
  };
  // A sign that the motion has told once stays, while the motion cannot tell.
  double scale = present == -expected ? present : expected;
  if (is_clearly_less(misfit(-scale), misfit(scale))) scale = -scale;
  is_accelerometer_confirmed_ |=
      is_clearly_less(misfit(scale), std::min(misfit(0), misfit(-scale)));
  const double error = 3 * kAccelerationErrorMps2;
  return is_clearly_less(misfit(0) + error * error, misfit(scale)) ? 0 : scale;
}

bool ImuCheck::Judge(const ImuStream& stream, const Vector3d& base_up, ImuScales& scales,
                     State& state) {
  const ImuScales before = scales;
  bool is_changed = JudgeGyroscope(stream, scales, state);
  // With other axes, the accelerometer starts afresh.
  if (is_changed)
    scales.accelerometer = scales.gyroscope == 0 ? 0 : ScaleAtRest(stream, base_up, state);
  is_changed |= TurnAboutOnlyAxis(stream, scales, state);
  scales.accelerometer = JudgeAccelerometer(stream, base_up, scales, state);
  is_changed |= scales != before;
  is_decided_ &= !is_changed;
  if (is_decided_) steps_.clear();
  return is_changed;
}

}  // namespace cairn
