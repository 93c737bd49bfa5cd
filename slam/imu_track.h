#pragma once

#include <functional>

#include "io/spool.h"
#include "slam/frame.h"

namespace cairn {

// The poses at the IMU's rate. Each is kept relative to a scan, so loops correct it too.
class ImuTrack {
 public:
  void Add(const Frame& frame) {
    if (frame.index == 0) spool_.Clear();
    if (frame.imu_poses.empty()) return;
    spool_.Put(frame.index);
    spool_.Put(frame.imu_poses);
  }

  void Read(std::span<const ScanResult> scans, const Slam::PoseSink& use) const {
    std::vector<ImuPose> poses;
    for (size_t offset = 0, index = 0; offset < spool_.size();) {
      spool_.Get(offset, index);
      if (index >= scans.size()) return;
      spool_.Get(offset, poses);
      for (const ImuPose& pose : poses) {
        use(scans[index].time_s + pose.time_s, scans[index].map_from_scan * pose.scan_from_lidar());
      }
    }
  }

 private:
  Spool spool_;
};

}  // namespace cairn
