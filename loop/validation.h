#pragma once

#include <optional>
#include <span>

#include "cairn/options.h"
#include "cairn/registration.h"
#include "ndt/downsampled_scan.h"

namespace cairn {

// A scan, and how well it registered in odometry.
struct Keyframe {
  CellLevels cells;
  double fit = 0;
  Matrix6d covariance = Matrix6d::Identity();
};

// A scan that is farther from a node lies outside its submap.
inline constexpr double kSubmapReachM = 20;
// A submap is bent by the drift within it, which registration cannot see.
inline constexpr double kSubmapErrorM = 0.05;
inline constexpr double kSubmapErrorRad = 0.002;

// Whether a match with a stored submap fits nearly as well as odometry's.
bool Fits(const Registration& match, const Keyframe& keyframe, const LoopOptions& options);

// Registers the keyframe against a node's submap, from guesses of node_from_scan. If the match
// holds, returns it in the node's frame.
std::optional<Registration> Validate(const Keyframe& keyframe, const GridLevels& submap,
                                     const Pose& odom_from_node, std::span<const Pose> guesses,
                                     const LoopOptions& options);

// Whether two estimates of one pose say the same.
bool Agree(const Pose& a, const Pose& b);

}  // namespace cairn
