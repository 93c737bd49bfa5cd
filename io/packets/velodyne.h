#pragma once

#include <span>
#include <string_view>

#include "io/ros/incoming.h"

namespace cairn {

bool IsVelodynePacket(std::string_view bytes);
// Throws, naming the model, unless Cairn knows its beams.
void CheckVelodyneModel(std::string_view packet);
// Of its first firing, in hundredths of a degree.
int VelodyneAzimuth(std::string_view packet);

// With x ahead and z up, as the ROS driver has them. The sensor's own clock times the points, and
// the packet that was quickest to arrive ties it to the recorder's. Once the scan has
// `enough_points`, the other packets give only their times.
void DecodeVelodyne(std::span<const Packet> packets, size_t enough_points, Scan& scan);

}  // namespace cairn
