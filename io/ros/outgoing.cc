#include "io/ros/outgoing.h"

#include "geometry/lie.h"
#include "io/files.h"
#include "io/point_table.h"
#include "semantics/classes.h"

namespace cairn {
namespace {

void WriteTime(WireWriter& out, double time_s) {
  const auto time_ns = static_cast<uint64_t>(std::round(std::clamp(time_s, 0.0, 4e9) * 1e9));
  out.Write<uint32_t>(time_ns / 1'000'000'000, time_ns % 1'000'000'000);
}

void WriteHeader(WireWriter& out, double time_s, const std::string& frame) {
  if (!out.is_cdr()) out.Write<uint32_t>(0);
  WriteTime(out, time_s);
  out.String(frame);
}

void WritePose(WireWriter& out, const Pose& pose) {
  const Eigen::Vector3d at = pose.translation();
  const Eigen::Quaterniond rotation(pose.linear());
  out.Write<double>(at.x(), at.y(), at.z(), rotation.x(), rotation.y(), rotation.z(), rotation.w());
}

void WriteNumbers(WireWriter& out, const Eigen::MatrixXd& values) {
  for (const double value : values.reshaped()) out.Write<double>(value);
}

// ROS gives a pose's covariance along the parent's axes.
void WriteUncertainPose(WireWriter& out, const Pose& pose, const Matrix6d& covariance) {
  WritePose(out, pose);
  WriteNumbers(out, TransformCovariance(Pose(pose.linear()), covariance));
}

}  // namespace

std::string MessageEncoder::Transforms(std::span<const StampedPose> transforms) const {
  WireWriter out(encoding_);
  out.Write<uint32_t>(transforms.size());
  for (const StampedPose& transform : transforms) {
    WriteHeader(out, transform.time_s, transform.parent);
    WritePose(out.String(transform.child), transform.parent_from_child);
  }
  return out.Finish();
}

std::string MessageEncoder::Odometry(const StampedPose& pose, const Matrix6d& covariance,
                                     const Vector6d& velocity, double step_s) const {
  WireWriter out(encoding_);
  WriteHeader(out, pose.time_s, pose.parent);
  WriteUncertainPose(out.String(pose.child), pose.parent_from_child, covariance);
  WriteNumbers(out, velocity);
  WriteNumbers(out, covariance / (step_s * step_s));
  return out.Finish();
}

std::string MessageEncoder::PoseWithCovariance(const StampedPose& pose,
                                               const Matrix6d& covariance) const {
  WireWriter out(encoding_);
  WriteHeader(out, pose.time_s, pose.parent);
  WriteUncertainPose(out, pose.parent_from_child, covariance);
  return out.Finish();
}

std::string MessageEncoder::Path(double time_s, const std::string& frame,
                                 std::span<const StampedPose> poses) const {
  WireWriter out(encoding_);
  WriteHeader(out, time_s, frame);
  out.Write<uint32_t>(poses.size());
  for (const StampedPose& pose : poses) {
    WriteHeader(out, pose.time_s, frame);
    WritePose(out, pose.parent_from_child);
  }
  return out.Finish();
}

std::string MessageEncoder::Cloud(const std::string& frame, const Scan& cloud) const {
  struct Point {
    Eigen::Vector3f position;
    float intensity;
    uint32_t rgb;
    uint32_t label;
  };
  std::vector<Point> points(cloud.points.size());
  for (size_t i = 0; i < points.size(); ++i) {
    points[i] = {cloud.points[i], cloud.intensities[i], ColourOf(cloud.labels[i]), cloud.labels[i]};
  }
  constexpr std::array<std::string_view, 6> kFields = {"x", "y", "z", "intensity", "rgb", "label"};
  WireWriter out(encoding_);
  WriteHeader(out, cloud.time_s, frame);
  out.Write<uint32_t>(1, points.size(), kFields.size());
  for (size_t i = 0; i < kFields.size(); ++i) {
    out.String(kFields[i]).Write<uint32_t>(4 * i);
    out.Write<FieldType>(kFields[i] == "label" ? FieldType::kUint32 : FieldType::kFloat32)
        .Write<uint32_t>(1);
  }
  out.Write<uint8_t>(0).Write<uint32_t>(sizeof(Point), points.size() * sizeof(Point));
  return out.Bytes(AsBytes(points)).Write<uint8_t>(1).Finish();
}

std::string MessageEncoder::Lines(double time_s, const std::string& frame,
                                  std::span<const Eigen::Vector3d> ends) const {
  constexpr int kLineList = 5;
  constexpr int kDelete = 2;
  WireWriter out(encoding_);
  WriteHeader(out.Write<uint32_t>(1), time_s, frame);
  out.String("loops").Write<int32_t>(0, kLineList, ends.empty() ? kDelete : 0);
  WritePose(out, Pose::Identity());
  out.Write<double>(0.3, 0, 0).Write<float>(1, 0.2, 0.2, 1);  // Width and colour.
  out.Write<uint32_t>(0, 0).Write<uint8_t>(0).Write<uint32_t>(ends.size());
  for (const Eigen::Vector3d& end : ends) WriteNumbers(out, end);
  out.Write<uint32_t>(0);
  if (out.is_cdr()) {  // No texture.
    WriteHeader(out.String(""), 0, "");
    out.String("").Write<uint32_t>(0, 0);
  }
  out.String("").String("");
  if (out.is_cdr()) out.String("").Write<uint32_t>(0);  // No mesh file.
  return out.Write<uint8_t>(0).Finish();
}

std::string MessageEncoder::OccupancyGrid(double time_s, const std::string& frame,
                                          const Grid& grid) const {
  WireWriter out(encoding_);
  WriteHeader(out, time_s, frame);
  WriteTime(out, time_s);
  out.Write<float>(grid.pixel_m).Write<uint32_t>(grid.width, grid.values.size() / grid.width);
  WritePose(out, Pose(Eigen::Translation3d(grid.origin.x(), grid.origin.y(), 0)));
  return out.Bytes(AsBytes(grid.values)).Finish();
}

std::string MessageEncoder::Diagnostics(
    double time_s, bool is_ok, const std::string& message,
    std::span<const std::pair<std::string, std::string>> values) const {
  WireWriter out(encoding_);
  WriteHeader(out, time_s, "");
  out.Write<uint32_t>(1).Write<uint8_t>(is_ok ? 0 : 1).String("cairn").String(message).String("");
  out.Write<uint32_t>(values.size());
  for (const auto& [key, value] : values) out.String(key).String(value);
  return out.Finish();
}

}  // namespace cairn
