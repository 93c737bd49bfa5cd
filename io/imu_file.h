#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cairn/scan.h"
#include "io/files.h"
#include "sensors/messages.h"

namespace cairn {

// An imu.csv, and the lidar_from_imu.txt beside it if there is one.
class ImuFile {
 public:
  explicit ImuFile(const Path& path);

  double first_s() const { return readings_.front().time_s; }
  double last_s() const { return readings_.back().time_s; }
  void Shift(double seconds);

  // Replaces the IMU of a scan that comes `gap_s` after the one before.
  void Attach(double gap_s, Scan& scan) const;

 private:
  std::vector<ImuMessage> readings_;
  std::optional<Pose> lidar_from_imu_;
};

void WriteImuFile(const Path& path, std::span<const ImuMessage> readings,
                  const Pose& lidar_from_imu);

}  // namespace cairn
