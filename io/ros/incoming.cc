#include "io/ros/incoming.h"

#include "io/point_table.h"
#include "io/pose_files.h"

namespace cairn {
namespace {

// Returns the frame.
std::string ReadHeader(WireReader& message, double& time_s) {
  if (!message.is_cdr()) message.Read<uint32_t>();  // seq
  const double seconds = message.Read<uint32_t>();
  time_s = seconds + 1e-9 * message.Read<uint32_t>();
  return WithoutSlash(message.String());
}

template <int kSize>
Eigen::Vector<double, kSize> ReadNumbers(WireReader& message) {
  Eigen::Vector<double, kSize> values;
  for (double& value : values) value = message.Read<double>();
  return values;
}

Pose ReadPose(WireReader& message) {
  const Eigen::Vector<double, 7> values = ReadNumbers<7>(message);
  if (!(values.norm() < 1e9)) throw Error("has a pose that is not a number");
  return PoseFromQuaternion({values.data(), 7});
}

StampedPose ReadStampedPose(WireReader& message) {
  StampedPose pose;
  pose.parent = ReadHeader(message, pose.time_s);
  pose.child = WithoutSlash(message.String());
  pose.parent_from_child = ReadPose(message);
  return pose;
}

PointTable ReadPointCloud2(WireReader& message) {
  PointTable table;
  table.height = message.Read<uint32_t>();
  table.width = message.Read<uint32_t>();
  const auto fields = message.Read<uint32_t>();
  if (fields > kMostFields) throw Error("has too many fields");
  table.fields.resize(fields);
  for (PointField& field : table.fields) {
    field.name = message.String();
    field.offset = message.Read<uint32_t>();
    field.type = message.Read<FieldType>();
    message.Read<uint32_t>();  // count
  }
  table.is_big_endian = message.Read<uint8_t>() != 0;
  table.step = message.Read<uint32_t>();
  // Some drivers leave it zero.
  table.row_step = std::max<size_t>(message.Read<uint32_t>(), table.width * table.step);
  table.data = message.Bytes();
  if (table.data.size() == table.height * table.width * table.step)
    table.row_step = table.width * table.step;
  return table;
}

PointTable ReadLivox(WireReader& message, Scan& scan) {
  const double base_s = 1e-9 * static_cast<double>(message.Read<uint64_t>());
  if (std::abs(base_s - scan.time_s) < 1) scan.time_s = base_s;
  message.Read<uint32_t>();  // point_num
  message.Take(4);           // lidar_id, rsvd
  PointTable table{{{"offset_time", 0, FieldType::kUint32},
                    {"x", 4},
                    {"y", 8},
                    {"z", 12},
                    {"reflectivity", 16, FieldType::kUint8}},
                   message.is_cdr() ? 20U : 19U};
  table.width = message.Read<uint32_t>();
  table.is_big_endian = message.is_swapped();
  table.data = message.Take(message.left());
  return table;
}

}  // namespace

MessageKind KindOf(std::string_view type) {
  const std::string_view package = type.substr(0, type.find('/'));
  const std::string_view name = type.substr(type.rfind('/') + 1);
  if (package == "sensor_msgs" && name == "PointCloud2") return MessageKind::kCloud;
  if (package.starts_with("livox") && name == "CustomMsg") return MessageKind::kLivox;
  if (package == "sensor_msgs" && name == "Imu") return MessageKind::kImu;
  if (package == "nav_msgs" && name == "Odometry") return MessageKind::kOdometry;
  return name == "TFMessage" || name == "tfMessage" ? MessageKind::kTransforms
                                                    : MessageKind::kOther;
}

std::string DecodeCloud(MessageKind kind, WireReader message, Scan& scan) {
  std::string frame = ReadHeader(message, scan.time_s);
  DecodePointTable(
      kind == MessageKind::kLivox ? ReadLivox(message, scan) : ReadPointCloud2(message), scan);
  return frame;
}

ImuMessage DecodeImu(WireReader message) {
  ImuMessage imu;
  imu.frame = ReadHeader(message, imu.time_s);
  ReadNumbers<4 + 9>(message);  // The orientation and its covariance.
  imu.angular_velocity = ReadNumbers<3>(message);
  ReadNumbers<9>(message);
  imu.acceleration = ReadNumbers<3>(message);
  // A covariance of -1 says that there is none.
  if (message.Read<double>() == -1 || !imu.acceleration.allFinite()) imu.acceleration.setZero();
  if (!IsPossible(imu)) throw Error("is no reading that an IMU can give");
  return imu;
}

// It begins as a TransformStamped does.
StampedPose DecodeOdometry(WireReader message) { return ReadStampedPose(message); }

Pose DecodeInitialPose(WireReader message) {
  double time_s = 0;
  ReadHeader(message, time_s);
  return ReadPose(message);
}

std::vector<StampedPose> DecodeTransforms(WireReader message) {
  std::vector<StampedPose> transforms;
  for (auto left = message.Read<uint32_t>(); left > 0; --left) {
    transforms.push_back(ReadStampedPose(message));
  }
  return transforms;
}

}  // namespace cairn
