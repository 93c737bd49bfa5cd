#pragma once

#include <numbers>

#include "cairn/pose.h"

namespace cairn {

inline constexpr double kDegree = std::numbers::pi / 180;

// The matrix of the cross product with `v`.
Eigen::Matrix3d Hat(const Eigen::Vector3d& v);

Eigen::Matrix3d ExpRotation(const Eigen::Vector3d& rotation_vector);
Eigen::Vector3d LogRotation(const Eigen::Matrix3d& rotation);

// The pose reached by a constant twist in unit time, and back.
Pose Exp(const Vector6d& twist);
Vector6d Log(const Pose& pose);

// Exp(twist + change) = Exp(twist) * Exp(RightJacobian(twist) * change), for a small change.
Matrix6d RightJacobian(const Vector6d& twist);

// The matrix for which a_from_b * Exp(twist) = Exp(Adjoint(a_from_b) * twist) * a_from_b.
Matrix6d Adjoint(const Pose& a_from_b);

// A covariance of motions in frame b, as one of motions in frame a.
Matrix6d TransformCovariance(const Pose& a_from_b, const Matrix6d& covariance);

// Whether a pose from outside is finite, and its rotation is one.
bool IsRigid(const Pose& pose);

// Removes the rounding errors that long products gather in the rotation.
Pose Normalized(const Pose& pose);

// The pose at a position that is rotated about x, then y, then z of the fixed frame.
Pose FromAngles(const Eigen::Vector3d& position, const Eigen::Vector3d& roll_pitch_yaw_rad);

// The least rotation that takes one direction to another.
Eigen::Quaterniond LeastRotation(const Eigen::Vector3d& from, const Eigen::Vector3d& to);

// The covariance of independent errors with these standard deviations along and about every axis.
Matrix6d Variances(double metres, double radians);

// For a matrix that is positive definite.
Vector6d Solve(const Matrix6d& matrix, const Vector6d& vector);
Matrix6d InverseOf(const Matrix6d& matrix);

// error^T covariance^-1 error
double Mahalanobis2(const Vector6d& error, const Matrix6d& covariance);

double AngleOf(const Pose& pose);

}  // namespace cairn
