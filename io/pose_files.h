#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cairn/pose.h"
#include "io/files.h"

namespace cairn {

// One pose per row: KITTI's 12 numbers (a 3x4 matrix) or TUM's 8 (time, position, quaternion).
// More than there are `scans` are refused, and never held in memory.
std::vector<Pose> ReadPoses(const Path& path, size_t scans = SIZE_MAX);

// One such row.
Pose PoseFromRow(std::span<const double> values);

// From seven numbers: x, y, z, qx, qy, qz, qw. Throws unless the quaternion has unit length.
Pose PoseFromQuaternion(std::span<const double> values);

inline constexpr std::string_view kPoseForms =
    "'x y yaw', 'x y z roll pitch yaw' in metres and degrees, or 'x y z qx qy qz qw'";

// Empty unless the text has one of these forms.
std::optional<Pose> ParsePose(std::string_view text);

// One time in seconds per row.
std::vector<double> ReadTimes(const Path& path);

// KITTI's "2011-09-26 13:02:25.964389445".
std::vector<double> ReadCalendarTimes(const Path& path);

// The 12 numbers of a KITTI calib.txt that have this name. Empty if it has none.
std::vector<double> ReadCalibrationRow(const Path& path, const std::string& name);

// The `Tr` of a KITTI calib.txt, camera_from_lidar, or the identity if it has none.
Pose ReadCalibration(const Path& path);

// A trajectory of frame b, as one of a frame a that is fixed to it.
std::vector<Pose> Reframed(std::span<const Pose> poses, const Pose& a_from_b);

// Rows without a line end.
std::string KittiRow(const Pose& pose);
std::string QuaternionRow(const Pose& pose, char separator);

// Three or four rows of a matrix, or a row of a pose file.
Pose ReadMounting(const Path& path);

}  // namespace cairn
