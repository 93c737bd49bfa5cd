#include "geometry/lie.h"

#include <cmath>

namespace cairn {
namespace {

// Takes a twist's linear part to the translation that it brings about.
Eigen::Matrix3d LeftJacobian(const Eigen::Vector3d& rotation_vector) {
  const double angle = rotation_vector.norm();
  const Eigen::Matrix3d hat = Hat(rotation_vector);
  if (angle < 1e-5) return Eigen::Matrix3d::Identity() + hat / 2;
  return Eigen::Matrix3d::Identity() + (1 - std::cos(angle)) / (angle * angle) * hat +
         (angle - std::sin(angle)) / (angle * angle * angle) * hat * hat;
}

}  // namespace

Eigen::Matrix3d Hat(const Eigen::Vector3d& v) {
  Eigen::Matrix3d m;
  m << 0, -v.z(), v.y(), v.z(), 0, -v.x(), -v.y(), v.x(), 0;
  return m;
}

Eigen::Matrix3d ExpRotation(const Eigen::Vector3d& rotation_vector) {
  return Eigen::AngleAxisd(rotation_vector.norm(), rotation_vector.normalized()).toRotationMatrix();
}

Eigen::Vector3d LogRotation(const Eigen::Matrix3d& rotation) {
  const Eigen::AngleAxisd angle_axis(rotation);
  return angle_axis.angle() * angle_axis.axis();
}

Matrix6d RightJacobian(const Vector6d& twist) {
  const Eigen::Matrix3d hat = Hat(twist.tail<3>());
  Matrix6d bracket;
  bracket << hat, Hat(twist.head<3>()), Eigen::Matrix3d::Zero(), hat;
  Matrix6d sum = Matrix6d::Identity();
  Matrix6d term = sum;
  for (int n = 2; n < 40 && !term.isZero(1e-9); ++n) sum += term = (term * bracket / -n).eval();
  return sum;
}

Pose Exp(const Vector6d& twist) {
  const Eigen::Vector3d rotation_vector = twist.tail<3>();
  return Eigen::Translation3d(LeftJacobian(rotation_vector) * twist.head<3>()) *
         Eigen::AngleAxisd(rotation_vector.norm(), rotation_vector.normalized());
}

Vector6d Log(const Pose& pose) {
  const Eigen::Vector3d rotation_vector = LogRotation(pose.linear());
  Vector6d twist;
  twist << LeftJacobian(rotation_vector).inverse() * pose.translation(), rotation_vector;
  return twist;
}

Matrix6d Adjoint(const Pose& a_from_b) {
  const Eigen::Matrix3d rotation = a_from_b.linear();
  Matrix6d adjoint;
  adjoint << rotation, Hat(a_from_b.translation()) * rotation, Eigen::Matrix3d::Zero(), rotation;
  return adjoint;
}

Matrix6d TransformCovariance(const Pose& a_from_b, const Matrix6d& covariance) {
  const Matrix6d adjoint = Adjoint(a_from_b);
  return adjoint * covariance * adjoint.transpose();
}

Pose Normalized(const Pose& pose) {
  return Eigen::Translation3d(pose.translation()) * Eigen::Quaterniond(pose.linear()).normalized();
}

Pose FromAngles(const Eigen::Vector3d& position, const Eigen::Vector3d& roll_pitch_yaw_rad) {
  Pose pose(Eigen::Translation3d{position});
  for (const int axis : {2, 1, 0}) {
    pose.rotate(Eigen::AngleAxisd(roll_pitch_yaw_rad[axis], Eigen::Vector3d::Unit(axis)));
  }
  return pose;
}

Eigen::Quaterniond LeastRotation(const Eigen::Vector3d& from, const Eigen::Vector3d& to) {
  const Eigen::Vector3d start = from.normalized();
  const Eigen::Vector3d sum = start + to.normalized();
  const Eigen::Vector3d half = sum.norm() < 1e-6 ? start.unitOrthogonal() : sum.normalized();
  const Eigen::Vector3d axis = start.cross(half);
  return {start.dot(half), axis.x(), axis.y(), axis.z()};
}

bool IsRigid(const Pose& pose) {
  return pose.matrix().allFinite() && pose.translation().norm() < 1e9 &&
         pose.linear().isUnitary(1e-3) && pose.linear().determinant() > 0;
}

Matrix6d Variances(double metres, double radians) {
  return Vector6d(metres, metres, metres, radians, radians, radians).cwiseAbs2().asDiagonal();
}

Vector6d Solve(const Matrix6d& matrix, const Vector6d& vector) {
  return matrix.ldlt().solve(vector);
}

Matrix6d InverseOf(const Matrix6d& matrix) { return matrix.ldlt().solve(Matrix6d::Identity()); }

double Mahalanobis2(const Vector6d& error, const Matrix6d& covariance) {
  return error.dot(covariance.llt().solve(error));
}

double AngleOf(const Pose& pose) { return Eigen::AngleAxisd(pose.linear()).angle(); }

}  // namespace cairn
