#pragma once

#include <Eigen/Geometry>

namespace cairn {

// A rigid transform. One named `a_from_b` takes points from frame b to frame a.
using Pose = Eigen::Isometry3d;

static_assert(alignof(Pose) <= 16,
              "Compile with EIGEN_MAX_STATIC_ALIGN_BYTES=16, as cairn::cairn does");

// A small motion in a pose's own frame: translation in metres, then rotation vector in radians.
using Vector6d = Eigen::Matrix<double, 6, 1>;

// A covariance or information matrix over such motions.
using Matrix6d = Eigen::Matrix<double, 6, 6>;

}  // namespace cairn
