#pragma once

#include <numbers>

#include "cairn/pose.h"

namespace cairn {

inline constexpr double kDegree = std::numbers::pi / 180;

// The pose reached by a constant twist in unit time, and back.
Pose Exp(const Vector6d& twist);
Vector6d Log(const Pose& pose);

// The matrix for which a_from_b * Exp(twist) = Exp(Adjoint(a_from_b) * twist) * a_from_b.
Matrix6d Adjoint(const Pose& a_from_b);

// A covariance of motions in frame b, as one of motions in frame a.
Matrix6d TransformCovariance(const Pose& a_from_b, const Matrix6d& covariance);

// Removes the rounding errors that long products gather in the rotation.
Pose Normalized(const Pose& pose);

double AngleOf(const Pose& pose);

}  // namespace cairn
