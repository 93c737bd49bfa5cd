#include "odometry/state.h"

#include <Eigen/LU>

#include "geometry/lie.h"
#include "odometry/settings.h"

namespace cairn {

using Eigen::MatrixXd;

State State::Plus(const Vector& error) const {
  State sum = *this;
  sum.pose = Normalized(pose * Exp(error.head<6>()));
  sum.twist += error.segment<6>(kVelocity);
  sum.gyroscope_bias += error.segment<3>(kGyroscopeBias);
  sum.accelerometer_bias += error.segment<3>(kAccelerometerBias);
  sum.lidar_from_imu.linear() =
      ExpRotation(error.segment<3>(kImuRotation)) * lidar_from_imu.linear();
  sum.lidar_from_imu = Normalized(sum.lidar_from_imu);
  sum.imu_delay_s += error[kImuDelay];
  // Its size is known, so only the error across it counts.
  if (!gravity.isZero()) sum.gravity = gravity.norm() * (gravity + error.tail<3>()).normalized();
  return sum;
}

State::Vector State::Minus(const State& other) const {
  Vector error;
  error << Log(other.pose.inverse() * pose), twist - other.twist,
      gyroscope_bias - other.gyroscope_bias, accelerometer_bias - other.accelerometer_bias,
      LogRotation(lidar_from_imu.linear() * other.lidar_from_imu.linear().transpose()),
      imu_delay_s - other.imu_delay_s, gravity - other.gravity;
  return error;
}

void Belief::Reset(int first, const Eigen::VectorXd& sigmas) {
  covariance.middleRows(first, sigmas.size()).setZero();
  covariance.middleCols(first, sigmas.size()).setZero();
  covariance.diagonal().segment(first, sigmas.size()) = sigmas.cwiseAbs2();
}

Prediction::Prediction(const Belief& last, const Transition& transition)
    : odom_from_last_(last.mean.pose) {
  MatrixXd jacobian = State::Matrix::Identity();
  jacobian.topRows<State::kMoving>() = transition.jacobian;
  State::Matrix noise = State::Matrix::Zero();
  noise.topLeftCorner<State::kMoving, State::kMoving>() = transition.noise;
  const auto wander = [&](State::Index first, int size, double density) {
    noise.diagonal().segment(first, size).setConstant(density * density * transition.seconds);
  };
  wander(State::kGyroscopeBias, 3, kFilter.gyroscope_bias_density);
  wander(State::kAccelerometerBias, 3, kFilter.accelerometer_bias_density);
  wander(State::kImuDelay, 1, kFilter.imu_delay_density);
  wander(State::kGravity, 3, kFilter.gravity_density);

  MatrixXd of_step = jacobian.topRows<6>();
  of_step.leftCols<6>() -= Adjoint(transition.next.pose.inverse() * last.mean.pose);
  const MatrixXd covariance = last.covariance;
  const MatrixXd carried = jacobian * covariance;
  belief_ = {transition.next, carried * jacobian.transpose() + noise};
  state_by_step_ = carried * of_step.transpose() + noise.leftCols<6>();
  step_covariance_ = of_step * covariance * of_step.transpose() + noise.topLeftCorner<6, 6>();
}

Vector6d Prediction::InnovationOf(const Pose& step) const {
  return Log(belief_.mean.pose.inverse() * odom_from_last_ * step);
}

double Prediction::Chi2OfStep(const Pose& step, const Matrix6d& covariance) const {
  return Mahalanobis2(InnovationOf(step), step_covariance_ + covariance);
}

Prediction Prediction::GivenStep(const Pose& step, const Matrix6d& covariance) const {
  const Matrix6d information = InverseOf(step_covariance_ + covariance);
  const MatrixXd gain = state_by_step_ * information;
  Prediction given = *this;
  given.belief_.mean = belief_.mean.Plus(gain * InnovationOf(step));
  given.belief_.covariance -= gain * MatrixXd(state_by_step_.transpose());
  given.state_by_step_ = gain * covariance;
  given.step_covariance_ = step_covariance_ * information * covariance;
  return given;
}

Belief Prediction::Updated(const Vector12d& change, const Matrix12d& information) const {
  const MatrixXd with_moving = belief_.covariance.leftCols<State::kMoving>();
  const MatrixXd moving = with_moving.topRows<State::kMoving>();
  const MatrixXd measured = information;
  const MatrixXd weight =
      (Matrix12d::Identity() + measured * moving).partialPivLu().solve(measured);
  const MatrixXd covariance = belief_.covariance - with_moving * weight * with_moving.transpose();
  return {belief_.mean.Plus(with_moving * moving.partialPivLu().solve(MatrixXd(change))),
          (covariance + covariance.transpose()) / 2};
}

}  // namespace cairn
