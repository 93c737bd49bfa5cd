#pragma once

#include <vector>

#include "cairn/map.h"
#include "sim/imu.h"
#include "tests/support.h"

namespace cairn {

// Any world, sensor and motion.
class Scene {
 public:
  Scene(World world, Lidar lidar, Trajectory world_from_sensor, double duration_s,
        double rate_hz = 10);

  size_t size() const { return size_; }
  Scan scan(size_t index) const;
  Pose WorldFromScan(size_t index) const {
    return world_from_sensor_(static_cast<double>(index) / rate_hz_);
  }
  // In the frame of the first scan.
  std::vector<Pose> poses() const;

  // Gives each scan what this IMU reads around it.
  Change WithImu(const SimulatedImu& imu = {}) const;

 private:
  Simulator simulator_;
  Lidar lidar_;
  Trajectory world_from_sensor_;
  double rate_hz_;
  size_t size_;
};

// Its base is centred on the position.
void AddBox(World& world, const Pose& place, const Eigen::Vector3f& size,
            Kind kind = Kind::kBuilding);

// Level ground at z = 0.
World Plain();
// The same with walls 15 m high at x = +-half_m and y = +-half_m, and a pillar near each.
World Yard(float half_m);
// Identical rooms in a row, each with pillars and furniture, and a passage through them all at z =
// 0.
World LookAlikeRooms(int rooms, float length_m, float width_m);

// A town round a lap of 90 by 60 m, and a level sensor so far along it.
World SmallTown(uint64_t seed = 1);
Pose AlongSmallTown(double distance_m);

std::vector<MapPoint> PointsOf(const Path& map_file, double voxel_m = 0);

// The root mean square distance of a yard's walls from where they should be.
double WallError(std::span<const MapPoint> points, const Pose& world_from_map, float half_m);

}  // namespace cairn
