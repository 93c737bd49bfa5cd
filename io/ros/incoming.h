#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cairn/scan.h"
#include "io/ros/wire.h"
#include "sensors/messages.h"

namespace cairn {

// The ROS messages that Cairn reads, from bags and live. Decoding throws if one is malformed.

enum class MessageKind { kOther, kCloud, kLivox, kImu, kOdometry, kTransforms };

// By a type's name in either ROS.
MessageKind KindOf(std::string_view type);

// PointCloud2 or Livox's CustomMsg. Returns the frame. The scan's time is set even if this throws.
std::string DecodeCloud(MessageKind kind, WireReader message, Scan& scan);

ImuMessage DecodeImu(WireReader message);

StampedPose DecodeOdometry(WireReader message);
Pose DecodeInitialPose(WireReader message);  // PoseWithCovarianceStamped
std::vector<StampedPose> DecodeTransforms(WireReader message);

}  // namespace cairn
