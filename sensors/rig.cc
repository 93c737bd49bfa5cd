#include "sensors/rig.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cairn/error.h"
#include "geometry/lie.h"
#include "sensors/sweep.h"

namespace cairn {
namespace {

constexpr size_t kMostFrames = 10000;
constexpr int kMostDepth = 100;     // Ends a cycle.
constexpr double kMostGapS = 0.25;  // A message that is farther from a scan says nothing about it.

std::optional<Pose> PoseAt(std::span<const StampedPose> poses, double time_s) {
  if (poses.size() < 2) return std::nullopt;
  const auto after = std::partition_point(poses.begin() + 1, poses.end() - 1,
                                          [&](const auto& pose) { return pose.time_s < time_s; });
  const StampedPose& before = *(after - 1);
  const double share = (time_s - before.time_s) / (after->time_s - before.time_s);
  if (!(share > -3 && share < 4) || time_s < before.time_s - kMostGapS ||
      time_s > after->time_s + kMostGapS) {
    return std::nullopt;
  }
  return before.parent_from_child *
         Exp(share * Log(before.parent_from_child.inverse() * after->parent_from_child));
}

}  // namespace

Rig::Rig(std::string_view base_frame, std::optional<Pose> mount)
    : base_frame_(base_frame.empty() ? "base_link" : WithoutSlash(base_frame)),
      mount_(std::move(mount)) {}

void Rig::AddStatic(std::span<const StampedPose> transforms) {
  for (const StampedPose& transform : transforms) {
    if (parents_.size() < kMostFrames) parents_[transform.child] = transform;
    has_moved_.erase(transform.child);
  }
}

void Rig::AddDynamic(std::span<const StampedPose> transforms) {
  constexpr double kStillM = 0.002;
  constexpr double kStillRad = 0.1 * kDegree;
  for (const StampedPose& transform : transforms) {
    const auto known = has_moved_.find(transform.child);
    if (known == has_moved_.end()) {
      if (has_moved_.size() < kMostFrames && parents_.emplace(transform.child, transform).second)
        has_moved_[transform.child] = false;
    } else if (!known->second) {
      const StampedPose& first = parents_.at(transform.child);
      const Pose change = first.parent_from_child.inverse() * transform.parent_from_child;
      known->second = first.parent != transform.parent || change.translation().norm() > kStillM ||
                      AngleOf(change) > kStillRad;
      if (known->second) parents_.erase(transform.child);
    }
  }
}

std::pair<std::string, Pose> Rig::Climb(std::string frame) const {
  Pose root_from_frame = Pose::Identity();
  for (int depth = 0; depth < kMostDepth && parents_.contains(frame); ++depth) {
    const StampedPose& up = parents_.at(frame);
    root_from_frame = up.parent_from_child * root_from_frame;
    frame = up.parent;
  }
  return {frame, root_from_frame};
}

std::optional<Pose> Rig::Lookup(const std::string& a, const std::string& b) const {
  const auto [root_of_a, root_from_a] = Climb(a);
  const auto [root_of_b, root_from_b] = Climb(b);
  if (root_of_a != root_of_b) return std::nullopt;
  return root_from_a.inverse() * root_from_b;
}

std::optional<Pose> Rig::BaseFrom(const std::string& lidar_frame) const {
  return mount_ ? mount_ : Lookup(base_frame_, lidar_frame);
}

std::optional<Pose> Rig::FrameFromLidar(const std::string& frame,
                                        const std::string& lidar_frame) const {
  const std::optional<Pose> frame_from_base = Lookup(frame, base_frame_);
  if (mount_ && frame_from_base && frame != lidar_frame) return *frame_from_base * *mount_;
  return Lookup(frame, lidar_frame);
}

Pose Rig::FirstFrom(const std::string& first_frame, const std::string& frame) const {
  if (frame == first_frame) return Pose::Identity();
  if (const std::optional<Pose> pose = Lookup(first_frame, frame)) return *pose;
  throw Error("clouds come in the frames '" + first_frame + "' and '" + frame +
              "', and no /tf_static joins the two");
}

Fix Rig::Mounted(const FixMessage& message, const std::string& lidar_frame) const {
  Fix fix = message.fix;
  if (const std::optional<Pose> antenna_from_lidar = FrameFromLidar(message.frame, lidar_frame))
    fix.antenna = antenna_from_lidar->inverse().translation();
  return fix;
}

double ClockOffset(double lidar_ahead_s, double imu_ahead_s) {
  constexpr double kMostLatencyS = 1;
  const double offset_s = lidar_ahead_s - imu_ahead_s;
  return std::abs(offset_s) > kMostLatencyS ? offset_s : 0;
}

std::string ClockOffsetWarning(double offset_s) {
  return fmt::format(
      "The IMU's clock is {:.3f} s off the lidar's; their times of arrival tie the two together.",
      -offset_s);
}

double StampOrArrival(double stamp_s, double arrival_s) {
  constexpr double kMostLatencyS = 2;
  return stamp_s == 0 && arrival_s > kMostLatencyS ? arrival_s : stamp_s;
}

Rig::Window Rig::WindowOf(double time_s, double gap_s) {
  // A scan's stamp may lie at either end of its sweep, and an IMU's may be late or early.
  constexpr double kMarginS = 0.3;
  return {time_s - std::clamp(gap_s, 0.0, kLongestStepS) - kMarginS, time_s + kMarginS};
}

void SetImu(std::span<const ImuMessage> readings, Scan& scan) {
  scan.imu.clear();
  for (const ImuMessage& reading : readings) {
    scan.imu.push_back({static_cast<float>(reading.time_s - scan.time_s),
                        reading.angular_velocity.cast<float>(),
                        reading.acceleration.cast<float>()});
  }
}

void Rig::Attach(const std::string& lidar_frame, const std::optional<std::string>& imu_frame,
                 std::span<const StampedPose> odometry, Scan& scan) const {
  scan.base_from_lidar = BaseFrom(lidar_frame);
  scan.prior = scan.lidar_from_imu = std::nullopt;
  if (const auto imu_from_lidar =
          imu_frame ? FrameFromLidar(*imu_frame, lidar_frame) : std::nullopt) {
    scan.lidar_from_imu = imu_from_lidar->inverse();
  }
  if (odometry.empty()) return;
  const Sweep sweep = MeasureSweep(scan.point_times_s);
  const double middle_s = scan.time_s + (sweep.start_s + sweep.end_s) / 2;
  if (const std::optional<Pose> pose = PoseAt(odometry, middle_s)) {
    const std::string& child = odometry.front().child;
    if (const auto child_from_lidar =
            FrameFromLidar(child.empty() ? base_frame_ : child, lidar_frame)) {
      scan.prior = *pose * *child_from_lidar;
    }
  }
}

}  // namespace cairn
