#include "slam/leveller.h"

#include <bit>

#include "geometry/lie.h"

namespace cairn {
namespace {

constexpr size_t kMostScans = 1024;        // After these, odometry's own tilt would creep in.
constexpr double kSlopeRad = 5 * kDegree;  // Less may be the ground's own.
constexpr double kSteepestGroundRad = 50 * kDegree;  // A steeper plane may be a wall.
constexpr float kLeastHeightM = 0.1F;                // A nearer plane is one that the beams draw.

}  // namespace

std::optional<Pose> Leveller::Observe(const Frame& frame) {
  if (!frame.is_registered() || scans_ >= kMostScans) return std::nullopt;
  gravity_ = frame.gravity;
  const GroundPlane& ground = frame.downsampled.cells.ground;
  const Eigen::Vector3d normal =
      frame.result.odom_from_scan.linear() * ground.normal().cast<double>();
  is_gravity_confirmed_ = frame.is_gravity_confirmed;
  is_mounted_ = frame.downsampled.base_from_lidar.has_value();
  if (ground.height_m() > kLeastHeightM) ground_normals_.push_back(normal);
  return std::has_single_bit(++scans_) ? LevelFromOdom() : std::nullopt;
}

std::optional<Pose> Leveller::LevelFromOdom() const {
  // The sum of those near a direction.
  const auto ground_near = [&](const Eigen::Vector3d& direction, double reach_rad) {
    Eigen::Vector3d sum = Eigen::Vector3d::Zero();
    for (const Eigen::Vector3d& normal : ground_normals_) {
      if (normal.dot(direction.normalized()) > std::cos(reach_rad)) sum += normal;
    }
    return sum;
  };
  const double many = static_cast<double>(scans_) / 3;
  const Eigen::Vector3d z = Eigen::Vector3d::UnitZ();
  // An IMU's word alone doesn't turn a map over.
  if (is_gravity_confirmed_ ? !gravity_.isZero()
                            : -gravity_.normalized().z() > std::cos(kSteepestGroundRad) ||
                                  ground_near(-gravity_, 2 * kSlopeRad).norm() > many) {
    return Pose(LeastRotation(-gravity_, z));
  }
  Eigen::Vector3d up = z;
  for (const double reach_rad : {kSteepestGroundRad, 4 * kSlopeRad, 2 * kSlopeRad, kSlopeRad})
    up = ground_near(up, reach_rad);
  const bool is_tilted =
      !is_mounted_ && up.norm() > many && up.normalized().z() < std::cos(kSlopeRad);
  return is_tilted ? Pose(LeastRotation(up, z)) : Pose::Identity();
}

}  // namespace cairn
