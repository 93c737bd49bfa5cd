#pragma once

#include <cstdint>
#include <string>

namespace cairn {

// What ROS 2's environment variables ask of a DDS participant.
struct Ros2Domain {
  static Ros2Domain FromEnvironment();

  uint32_t id = 0;
  std::string cyclone_config;
  size_t gid_bytes = 16;
};

}  // namespace cairn
