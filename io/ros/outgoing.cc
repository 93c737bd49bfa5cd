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

// Each field has four bytes. All but `label` are floats.
std::string CloudOf(Encoding encoding, double time_s, const std::string& frame,
                    std::initializer_list<std::string_view> fields, std::string_view data) {
  const size_t step = 4 * fields.size();
  WireWriter out(encoding);
  WriteHeader(out, time_s, frame);
  out.Write<uint32_t>(1, data.size() / step, fields.size());
  size_t offset = 0;
  for (const std::string_view field : fields) {
    out.String(field).Write<uint32_t>(std::exchange(offset, offset + 4));
    out.Write<FieldType>(field == "label" ? FieldType::kUint32 : FieldType::kFloat32)
        .Write<uint32_t>(1);
  }
  out.Write<uint8_t>(0).Write<uint32_t>(step, data.size());
  return out.Bytes(data).Write<uint8_t>(1).Finish();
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
  return CloudOf(encoding_, cloud.time_s, frame, {"x", "y", "z", "intensity", "rgb", "label"},
                 AsBytes(points));
}

std::string MessageEncoder::Sweep(const std::string& frame, const Scan& scan) const {
  std::vector<std::array<float, 5>> points(scan.points.size());
  for (size_t i = 0; i < points.size(); ++i) {
    const Eigen::Vector3f& point = scan.points[i];
    points[i] = {point.x(), point.y(), point.z(), scan.intensities[i], scan.point_times_s[i]};
  }
  return CloudOf(encoding_, scan.time_s, frame, {"x", "y", "z", "intensity", "time"},
                 AsBytes(points));
}

std::string MessageEncoder::Imu(const ImuMessage& reading) const {
  WireWriter out(encoding_);
  WriteHeader(out, reading.time_s, reading.frame);
  out.Write<double>(0, 0, 0, 1, -1, 0, 0, 0, 0, 0, 0, 0, 0);  // No orientation.
  for (const Eigen::Vector3d& values : {reading.angular_velocity, reading.acceleration}) {
    out.Write<double>(values.x(), values.y(), values.z());
    out.Write<double>(0, 0, 0, 0, 0, 0, 0, 0, 0);  // An unknown covariance.
  }
  return out.Finish();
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
