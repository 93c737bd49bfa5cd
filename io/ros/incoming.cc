#include "io/ros/incoming.h"

#include <fmt/format.h>

#include "io/point_table.h"
#include "io/pose_files.h"
#include "sensors/rig.h"

namespace cairn {
namespace {

double ReadStamp(WireReader& message) {
  const double seconds = message.Read<uint32_t>();
  return seconds + 1e-9 * message.Read<uint32_t>();
}

// Returns the frame.
std::string ReadHeader(WireReader& message, double& time_s) {
  if (!message.is_cdr()) message.Read<uint32_t>();  // seq
  time_s = ReadStamp(message);
  return WithoutSlash(message.String());
}

template <int kSize>
Eigen::Vector<double, kSize> ReadNumbers(WireReader& message) {
  Eigen::Vector<double, kSize> values;
  for (double& value : values) value = message.Read<double>();
  return values;
}

Pose PoseOfNumbers(const Eigen::Vector<double, 7>& values) {
  if (!(values.norm() < 1e9)) throw Error("has a pose that is not a number");
  return PoseFromQuaternion({values.data(), 7});
}

// How both Odometry and TransformStamped begin.
StampedPose ReadFrames(WireReader& message) {
  StampedPose pose;
  pose.parent = ReadHeader(message, pose.time_s);
  pose.child = WithoutSlash(message.String());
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
  if (package == "sensor_msgs" && name == "NavSatFix") return MessageKind::kFix;
  if (package == "sensor_msgs" && name == "Image") return MessageKind::kImage;
  if (package == "sensor_msgs" && name == "CompressedImage") return MessageKind::kCompressedImage;
  if (package == "sensor_msgs" && name == "CameraInfo") return MessageKind::kCameraInfo;
  if (package == "std_msgs" && name == "String") return MessageKind::kText;
  if (type == kDatagramType) return MessageKind::kDatagram;
  if (name == "VelodyneScan") return MessageKind::kVelodyneScan;
  if (package.starts_with("ouster") && name == "PacketMsg") return MessageKind::kOusterPacket;
  for (const char* maker : {"pandar", "hesai", "rslidar", "robosense"}) {
    if (package.starts_with(maker)) return MessageKind::kOtherPackets;
  }
  if (package == "nav_msgs" && name == "Odometry") return MessageKind::kOdometry;
  return name == "TFMessage" || name == "tfMessage" ? MessageKind::kTransforms
                                                    : MessageKind::kOther;
}

MessageHeader DecodeHeader(WireReader message) {
  MessageHeader header;
  header.frame = ReadHeader(message, header.time_s);
  return header;
}

std::string DecodeCloud(MessageKind kind, WireReader message, Scan& scan) {
  std::string frame = ReadHeader(message, scan.time_s);
  const PointTable table =
      kind == MessageKind::kLivox ? ReadLivox(message, scan) : ReadPointCloud2(message);
  if (table.width == 0 || table.height == 0) {
    scan.points.clear();
  } else {
    DecodePointTable(table, scan);
  }
  return frame;
}

std::vector<Packet> DecodeVelodyneScan(WireReader message, double received_s) {
  double time_s = 0;
  ReadHeader(message, time_s);
  std::vector<Packet> packets;
  for (auto left = message.Read<uint32_t>(); left > 0; --left) {
    const double stamp_s = StampOrArrival(ReadStamp(message), received_s);
    packets.push_back({stamp_s, message.Take(kVelodynePacketBytes)});
  }
  return packets;
}

void DecodeImage(MessageKind kind, WireReader message, EncodedImage& image) {
  ReadHeader(message, image.time_s);
  if (kind == MessageKind::kImage) {
    image.height = message.Read<uint32_t>();
    image.width = message.Read<uint32_t>();
    image.encoding = message.String();
    message.Read<uint8_t>();  // is_bigendian
    image.step = message.Read<uint32_t>();
    if (image.encoding.empty()) throw Error("has no encoding");
  } else {
    message.String();  // The format, which its bytes tell too.
  }
  image.bytes = message.Bytes();
}

std::string DecodeCameraInfo(WireReader message, bool is_rectified, CameraModel& camera) {
  double time_s = 0;
  std::string frame = ReadHeader(message, time_s);
  camera.height = message.Read<uint32_t>();
  camera.width = message.Read<uint32_t>();
  camera.is_fisheye = message.String() == "equidistant";
  for (auto left = message.Read<uint32_t>(); left > 0; --left)
    camera.distortion.push_back(message.Read<double>());
  camera.intrinsics = ReadNumbers<9>(message).reshaped(3, 3).transpose();
  ReadNumbers<9>(message);  // A stereo pair's rotation. TF is taken to hold it.
  const Eigen::Matrix3d rectified =
      ReadNumbers<12>(message).reshaped(4, 3).transpose().leftCols<3>();
  if (is_rectified) {
    camera.intrinsics = rectified;
    camera.distortion.clear();
  }
  if (!camera.intrinsics.allFinite() || !(camera.intrinsics.diagonal().minCoeff() > 0))
    throw Error("has no focal length, so the camera is not calibrated");
  return frame;
}

// A covariance that begins with -1 says that there is no such measurement.
ImuMessage DecodeImu(WireReader message) {
  ImuMessage imu;
  imu.frame = ReadHeader(message, imu.time_s);
  ReadNumbers<4 + 9>(message);  // The orientation and its covariance.
  imu.angular_velocity = ReadNumbers<3>(message);
  if (ReadNumbers<9>(message)[0] == -1)
    throw Error("has no angular velocity, as its covariance of -1 says");
  imu.acceleration = ReadNumbers<3>(message);
  if (message.Read<double>() == -1 || !imu.acceleration.allFinite()) imu.acceleration.setZero();
  if (!IsPossible(imu)) throw Error("is no reading that an IMU can give");
  return imu;
}

std::optional<FixMessage> DecodeFix(WireReader message) {
  FixMessage decoded;
  Fix& fix = decoded.fix;
  decoded.frame = ReadHeader(message, fix.time_s);
  const bool has_fix = message.Read<int8_t>() >= 0;
  message.Read<uint16_t>();  // Which systems of satellites.
  for (double* value : {&fix.latitude_deg, &fix.longitude_deg, &fix.altitude_m})
    *value = message.Read<double>();
  const auto covariance = ReadNumbers<9>(message);
  const bool is_covariance_known = message.Read<uint8_t>() != 0;
  // A NaN altitude means that there is none, and a fix of two dimensions is a poor one.
  if (!has_fix || IsNoFix(fix) || std::isnan(fix.latitude_deg + fix.longitude_deg + fix.altitude_m))
    return std::nullopt;
  const double variance = std::max({covariance[0], covariance[4], covariance[8] / 9});
  if (is_covariance_known && variance > 0) fix.sigma_m = std::sqrt(variance);
  CheckFix(fix);
  return decoded;
}

StampedPose DecodeOdometry(WireReader message) {
  StampedPose pose = ReadFrames(message);
  pose.parent_from_child = PoseOfNumbers(ReadNumbers<7>(message));
  return pose;
}

Pose DecodeInitialPose(WireReader message) {
  double time_s = 0;
  ReadHeader(message, time_s);
  return PoseOfNumbers(ReadNumbers<7>(message));
}

Transforms DecodeTransforms(WireReader message) {
  Transforms transforms;
  for (auto left = message.Read<uint32_t>(); left > 0; --left) {
    StampedPose edge = ReadFrames(message);
    const Eigen::Vector<double, 7> values = ReadNumbers<7>(message);
    try {
      edge.parent_from_child = PoseOfNumbers(values);
      transforms.edges.push_back(std::move(edge));
    } catch (const Error& error) {
      transforms.fault = Error(fmt::format("the transform from '{}' to '{}': {}", edge.parent,
                                           edge.child, error.what()));
    }
  }
  return transforms;
}

double DecodeClock(WireReader message) { return ReadStamp(message); }

}  // namespace cairn
