#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cairn/scan.h"
#include "io/camera_stream.h"
#include "io/ros/wire.h"
#include "sensors/messages.h"

namespace cairn {

// The ROS messages that Cairn reads, from bags and live. Decoding throws if one is malformed.

enum class MessageKind {
  kOther,
  kCloud,
  kLivox,
  kImu,
  kOdometry,
  kTransforms,
  kFix,
  kImage,
  kCompressedImage,
  kCameraInfo,
  kText,
  // Packets: from here on.
  kDatagram,
  kVelodyneScan,
  kOusterPacket,
  kOtherPackets
};

inline bool IsPackets(MessageKind kind) { return kind >= MessageKind::kDatagram; }
// The type of a capture's messages.
inline constexpr const char* kDatagramType = "UDP";

// By a type's name in either ROS.
MessageKind KindOf(std::string_view type);

struct MessageHeader {
  double time_s = 0;
  std::string frame;
};
// Of a cloud, a reading of an IMU, or odometry. It needs only the message's first bytes.
MessageHeader DecodeHeader(WireReader message);

// PointCloud2 or Livox's CustomMsg, which may be empty. Returns the frame. The scan's time is set
// even if this throws.
std::string DecodeCloud(MessageKind kind, WireReader message, Scan& scan);

// What a lidar has sent. It points into its message.
struct Packet {
  double received_s = 0;
  std::string_view bytes;
};
inline constexpr size_t kVelodynePacketBytes = 1206;
std::vector<Packet> DecodeVelodyneScan(WireReader message, double received_s);

// Image or CompressedImage, and CameraInfo. The second returns the camera's frame.
void DecodeImage(MessageKind kind, WireReader message, EncodedImage& image);
std::string DecodeCameraInfo(WireReader message, bool is_rectified, CameraModel& camera);

ImuMessage DecodeImu(WireReader message);

// NavSatFix. Empty if the receiver has no fix.
std::optional<FixMessage> DecodeFix(WireReader message);

StampedPose DecodeOdometry(WireReader message);
Pose DecodeInitialPose(WireReader message);  // PoseWithCovarianceStamped
double DecodeClock(WireReader message);

struct Transforms {
  std::vector<StampedPose> edges;
  std::optional<Error> fault;  // Of an edge that is left out. It doesn't spoil the others.
};
Transforms DecodeTransforms(WireReader message);

}  // namespace cairn
