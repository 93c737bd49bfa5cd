#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cairn/scan.h"
#include "io/ros/wire.h"

namespace cairn {

// The ROS messages that Cairn reads, from bags and live. Decoding throws if one is malformed.

enum class MessageKind { kOther, kCloud, kLivox, kImu, kOdometry, kTransforms };

// By a type's name in either ROS.
MessageKind KindOf(std::string_view type);

// A leading slash makes no difference to a frame or a topic.
std::string WithoutSlash(std::string_view name);

// PointCloud2 or Livox's CustomMsg. Returns the frame. The scan's time is set even if this throws.
std::string DecodeCloud(MessageKind kind, WireReader message, Scan& scan);

struct ImuMessage {
  double time_s = 0;
  std::string frame;
  Eigen::Vector3d turn_rate;
  Eigen::Vector3d acceleration;  // In m/s^2, whatever the driver's unit.
};
ImuMessage DecodeImu(WireReader message);

struct StampedPose {
  double time_s = 0;
  std::string parent;
  std::string child;
  Pose parent_from_child = Pose::Identity();
};
StampedPose DecodeOdometry(WireReader message);
Pose DecodeInitialPose(WireReader message);  // PoseWithCovarianceStamped
std::vector<StampedPose> DecodeTransforms(WireReader message);

}  // namespace cairn
