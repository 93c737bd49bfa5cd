#include "odometry/inertial_motion.h"

#include <algorithm>

#include "geometry/lie.h"
#include "odometry/settings.h"

namespace cairn {

using Eigen::Matrix3d;
using Eigen::MatrixXd;
using Eigen::Vector3d;

// One interval of the readings, in the lidar's axes, before the biases are taken off.
struct InertialMotion::Step {
  const ImuStream::Interval& interval;
  double seconds;
  Matrix3d rotation;  // In its middle, from the start.
  Vector3d angular_velocity;
  Vector3d force;
  // Over the interval.
  Vector3d change_of_angular_velocity;
  Vector3d change_of_force;
};

template <class Visit>
InertialMotion::Delta InertialMotion::Integrate(const State& state, double from_s, double to_s,
                                                const Visit& visit) const {
  const Matrix3d gyroscope = scales_.gyroscope * state.lidar_from_imu.linear();
  const Matrix3d accelerometer = scales_.accelerometer * state.lidar_from_imu.linear();
  Delta delta;
  double time_s = from_s + state.imu_delay_s;
  const double end_s = to_s + state.imu_delay_s;
  do {
    const ImuStream::Interval interval = stream_->Next(time_s, end_s);
    const auto& [from, to, gap_s] = interval;
    const double h = to.time_s - time_s;
    const Vector3d angular_velocity = gyroscope * (from.gyroscope + to.gyroscope) / 2;
    const Matrix3d half = ExpRotation((angular_velocity - state.gyroscope_bias) * h / 2);
    const Step step{interval,
                    h,
                    delta.rotation * half,
                    angular_velocity,
                    accelerometer * (from.accelerometer + to.accelerometer) / 2,
                    gyroscope * (to.gyroscope - from.gyroscope),
                    accelerometer * (to.accelerometer - from.accelerometer)};
    visit(step);
    const Vector3d gain = step.rotation * (step.force - state.accelerometer_bias) * h;
    delta.position += (delta.velocity + gain / 2) * h;
    delta.velocity += gain;
    delta.rotation = step.rotation * half;
    delta.last_angular_velocity = gyroscope * to.gyroscope - state.gyroscope_bias;
    time_s = to.time_s;
  } while (time_s != end_s);
  return delta;
}

InertialMotion::Delta InertialMotion::Integrate(const State& state, double from_s,
                                                double to_s) const {
  return Integrate(state, from_s, to_s, [](const Step& /*step*/) {});
}

// The IMU sits at the end of a lever, so it moves with the lidar's velocity plus the lever's.
State InertialMotion::Moved(const State& state, const Delta& delta, double seconds) const {
  State next = state;
  next.twist.tail<3>() = delta.last_angular_velocity;
  Pose step(delta.rotation);
  if (FeelsGravity(state)) {
    const Vector3d lever = state.lidar_from_imu.translation();
    const Vector3d velocity = state.twist.head<3>() + state.twist.tail<3>().cross(lever);
    const Vector3d fall = state.pose.linear().transpose() * state.gravity * seconds;
    step.translation() =
        (velocity + fall / 2) * seconds + delta.position + lever - delta.rotation * lever;
    next.twist.head<3>() = delta.rotation.transpose() * (velocity + fall + delta.velocity) -
                           delta.last_angular_velocity.cross(lever);
  } else {
    Vector6d motion;
    motion << state.twist.head<3>() * seconds, LogRotation(delta.rotation);
    step = Exp(motion);
  }
  next.pose = Normalized(state.pose * step);
  return next;
}

State InertialMotion::Coast(const State& state, double from_s, double to_s) const {
  return Moved(state, Integrate(state, from_s, to_s), to_s - from_s);
}

Transition InertialMotion::Advance(const State& state, double from_s, double to_s,
                                   const Vector6d& noise_factors,
                                   const SmoothMotion& unfelt) const {
  // The errors of the Delta's position, rotation and velocity, all in the axes at the start: by the
  // biases, the IMU's rotation and its delay, and from the readings' noise.
  using Matrix9d = Eigen::Matrix<double, 9, 9>;
  Eigen::Matrix<double, 9, 10> by_calibration = decltype(by_calibration)::Zero();
  Matrix9d noise = Matrix9d::Zero();
  Vector6d variances = Vector6d::Zero();  // Squared densities, of the last step.
  const Delta delta = Integrate(state, from_s, to_s, [&](const Step& step) {
    const double h = step.seconds;
    const Matrix3d tilt = -h * Hat(step.rotation * (step.force - state.accelerometer_bias));
    const auto carry = [&](auto& errors) {
      const auto gain = (tilt * errors.template middleRows<3>(3)).eval();
      errors.template topRows<3>() += h * (errors.template bottomRows<3>() + gain / 2);
      errors.template bottomRows<3>() += gain;
    };
    // By the errors of the step's integrated force and angular velocity.
    Eigen::Matrix<double, 9, 6> by_step;
    by_step << h / 2 * step.rotation, h / 4 * tilt * step.rotation, Matrix3d::Zero(), step.rotation,
        step.rotation, tilt * step.rotation / 2;
    Eigen::Matrix<double, 6, 10> of_step;
    of_step << Matrix3d::Zero(), -h * Matrix3d::Identity(), -h * Hat(step.force),
        step.change_of_force, -h * Matrix3d::Identity(), Matrix3d::Zero(),
        -h * Hat(step.angular_velocity), step.change_of_angular_velocity;
    carry(by_calibration);
    by_calibration += by_step.lazyProduct(of_step);

    // Within a gap, the motion wanders from the straight line between the readings.
    const ImuStream::Reading& reading = step.interval.to;
    const double gap_s = step.interval.gap_s;
    const double rate2 = step.angular_velocity.squaredNorm();
    const Vector6d least =
        Variances(kFilter.accelerometer_density, kFilter.gyroscope_density).diagonal();
    variances = least + noise_factors.cwiseProduct(
                            least + rate2 * Variances(kFilter.accelerometer_density_per_radps,
                                                      kFilter.gyroscope_density_per_radps)
                                                .diagonal());
    variances.head<3>() += unfelt.noise.head<3>() *
                           (reading.is_accelerometer_saturated ? 1 : std::min(4 * gap_s, 1.0));
    variances.tail<3>() +=
        Vector3d::Constant(unfelt.noise.tail<3>().maxCoeff()) *
        (reading.is_gyroscope_saturated ? 0.1 : std::min(gap_s * gap_s / 12, 1.0));
    carry(noise);
    noise.transposeInPlace();
    carry(noise);
    noise += (by_step * (h * variances).asDiagonal()).lazyProduct(by_step.transpose());
    // A gap is one long step, within which the position spreads too.
    noise.diagonal().head<3>().array() += variances.head<3>().mean() * h * h * h / 12;
  });

  const double seconds = to_s - from_s;
  Transition result{.next = Moved(state, delta, seconds), .seconds = seconds};
  const Vector3d lever = state.lidar_from_imu.translation();
  const Matrix3d back = delta.rotation.transpose();
  const Matrix3d lidar_from_odom = state.pose.linear().transpose();
  const Vector3d shift =
      lidar_from_odom * (result.next.pose.translation() - state.pose.translation());
  const Vector3d velocity = result.next.twist.head<3>() + delta.last_angular_velocity.cross(lever);
  const Matrix3d zero = Matrix3d::Zero();
  // By the errors of the Delta, and of the last reading.
  MatrixXd by_delta(12, 12);
  by_delta << back, Hat(lever) * back, zero, zero,   //
      zero, back, zero, zero,                        //
      zero, Hat(velocity) * back, back, Hat(lever),  //
      zero, zero, zero, Matrix3d::Identity();

  // The last reading deskews the whole sweep, so a delay changes it by the mean slope there.
  constexpr double kHalfSweepS = 0.05;
  const auto angular_velocity_at = [&](double time_s) {
    return Integrate(state, time_s, time_s).last_angular_velocity;
  };
  MatrixXd of_delta = MatrixXd::Zero(12, State::kSize);
  of_delta.block<9, 10>(0, State::kGyroscopeBias) = by_calibration;
  of_delta.block<3, 10>(9, State::kGyroscopeBias) << -Matrix3d::Identity(), zero,
      -Hat(delta.last_angular_velocity + state.gyroscope_bias),
      (angular_velocity_at(to_s + kHalfSweepS) - angular_velocity_at(to_s - kHalfSweepS)) /
          (2 * kHalfSweepS);
  const Vector3d down = state.gravity.normalized();
  const auto add_to_velocity = [&](State::Index error, const Matrix3d& jacobian,
                                   double mean_share) {
    of_delta.block<3, 3>(0, error) += mean_share * seconds * jacobian;
    of_delta.block<3, 3>(6, error) += jacobian;
  };
  add_to_velocity(State::kVelocity, Matrix3d::Identity(), 1);
  add_to_velocity(State::kAngularVelocity, -Hat(lever), 1);
  add_to_velocity(State::kRotation, seconds * Hat(lidar_from_odom * state.gravity), 0.5);
  add_to_velocity(State::kGravity,
                  seconds * lidar_from_odom * (Matrix3d::Identity() - down * down.transpose()),
                  0.5);
  result.jacobian = by_delta * of_delta;
  result.jacobian.topLeftCorner<6, 6>() +=
      Adjoint((Eigen::Translation3d(shift) * Pose(delta.rotation)).inverse());
  MatrixXd noise_of_delta = MatrixXd::Zero(12, 12);
  noise_of_delta.topLeftCorner<9, 9>() = noise;
  noise_of_delta.diagonal().tail<3>() = variances.tail<3>() / (2 * kHalfSweepS);
  result.noise = by_delta * noise_of_delta * by_delta.transpose();
  if (FeelsGravity(state)) return result;

  // The gyroscope alone: position and velocity are as smooth motion has them at its mean rate.
  State steered = state;
  steered.twist.tail<3>() = LogRotation(delta.rotation) / seconds;
  SmoothMotion along = unfelt;
  along.memory_s.tail<3>().setConstant(1e6);
  along.noise.tail<3>().setZero();
  Transition smooth = along.Advance(steered, seconds);
  smooth.jacobian.middleCols<3>(State::kAngularVelocity).setZero();
  result.next.pose.translation() = smooth.next.pose.translation();
  result.next.twist.head<3>() = smooth.next.twist.head<3>();
  for (const State::Index rows : {State::kPosition, State::kVelocity}) {
    result.jacobian.middleRows<3>(rows) = smooth.jacobian.middleRows<3>(rows);
    result.noise.middleRows<3>(rows).setZero();
    result.noise.middleCols<3>(rows).setZero();
  }
  result.noise += smooth.noise;
  return result;
}

}  // namespace cairn
