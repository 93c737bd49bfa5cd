#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "cairn/scan.h"
#include "io/ros/incoming.h"

namespace cairn {

// One Ouster, by its metadata. Points are in its sensor frame, and all times on its own clock.
class Ouster {
 public:
  // From the JSON of any firmware. Throws if that is damaged, or names an unknown profile.
  explicit Ouster(std::string_view metadata);

  bool IsLidarPacket(std::string_view bytes) const;
  bool IsImuPacket(std::string_view bytes) const;

  // The rest take such packets.
  uint32_t FrameOf(std::string_view packet) const;
  // Of two returns, the first. Other packets are passed over, as are all after `enough_points`.
  void Decode(std::span<const Packet> packets, size_t enough_points, Scan& scan) const;

  size_t readings_per_packet() const { return std::max<size_t>(imu_readings_, 1); }
  ImuMessage Reading(std::string_view packet, size_t index) const;
  const Pose& sensor_from_imu() const { return sensor_from_imu_; }

  // How a return is packed.
  struct Profile {
    size_t bytes = 0;
    uint32_t range_mask = 0;
    float range_step_m = 0;
    size_t reflectivity_at = 0;
  };

 private:
  size_t ColumnBytes() const;
  void AppendColumn(std::string_view column, uint64_t& first_ns, Scan& scan) const;

  Profile profile_;
  bool is_legacy_ = true;  // Without a packet's header and footer.
  bool is_fusa_ = false;
  size_t columns_per_frame_ = 0;
  size_t columns_per_packet_ = 0;
  size_t imu_readings_ = 0;  // Zero for the legacy packet, which has one.
  // With the encoder at zero, in the lidar's frame.
  std::vector<Eigen::Vector3f> directions_;
  Eigen::Vector3f beam_origin_;
  Eigen::Isometry3f sensor_from_lidar_;
  Pose sensor_from_imu_;
};

}  // namespace cairn
