#include "tests/scenes.h"

#include <utility>

#include "sensors/rig.h"

namespace cairn {

Scene::Scene(World world, Lidar lidar, Trajectory world_from_sensor, double duration_s,
             double rate_hz)
    : simulator_(std::move(world)),
      lidar_(std::move(lidar)),
      world_from_sensor_(std::move(world_from_sensor)),
      rate_hz_(rate_hz),
      size_(std::lround(duration_s * rate_hz)) {}

Scan Scene::scan(size_t index) const {
  return simulator_.Sweep(lidar_, world_from_sensor_, static_cast<double>(index) / rate_hz_,
                          Random(index));
}

std::vector<Pose> Scene::poses() const {
  std::vector<Pose> poses(size_);
  for (size_t i = 0; i < size_; ++i) poses[i] = WorldFromScan(0).inverse() * WorldFromScan(i);
  return poses;
}

Change Scene::WithImu(const SimulatedImu& imu) const {
  return [this, imu](size_t /*index*/, Scan& scan) {
    SetImu(imu.Read(world_from_sensor_, scan.time_s - 1 / rate_hz_ - 0.2, scan.time_s + 0.2), scan);
    scan.lidar_from_imu = imu.lidar_from_imu;
  };
}

void AddBox(World& world, const Pose& place, const Eigen::Vector3f& size, Kind kind) {
  world.fixed.AddBox(place.cast<float>(), size, {kind});
}

World Plain() {
  World world;
  AddBox(world, At(0, 0, -1), {2000, 2000, 1}, Kind::kRoad);
  return world;
}

World Yard(float half_m) {
  World world = Plain();
  for (int side = 0; side < 4; ++side) {
    AddBox(world, At(0, 0, 0, 90 * side) * At(half_m + 0.5, 0), {1, 2 * half_m + 2, 15});
    AddBox(world, At(0, 0, 0, 90 * side) * At(half_m - 4, 2 * side + 3), {1, 1, 6});
  }
  return world;
}

World LookAlikeRooms(int rooms, float length_m, float width_m) {
  World world;
  const auto box = [&](double x, double y, double z, const Eigen::Vector3f& size) {
    world.fixed.AddBox(At(x, y, z).cast<float>(), size, {});
  };
  box(length_m * rooms / 2, 0, -1.2, {length_m * static_cast<float>(rooms), width_m, 4});
  for (int room = 0; room < rooms; ++room) {
    const double start_m = room * length_m;
    for (const float side : {-1.F, 1.F}) {
      box(start_m, side * (width_m / 4 + 0.8F), -1.2, {0.3F, width_m / 2, 4});
    }
    Random same(5);
    for (int thing = 0; thing < 6 + length_m / 2; ++thing) {
      const float across_m = same.Uniform(1.8F, width_m / 2);
      const float along_m = same.Uniform(0, length_m);
      box(start_m + along_m, thing % 2 == 0 ? across_m : -across_m, -1.2,
          {0.8F, 0.8F, thing % 3 == 0 ? 4 : 1.1F});
    }
  }
  return world;
}

World SmallTown(uint64_t seed) { return BuildTown(Lap(90, 60), 0, 1, seed); }

Pose AlongSmallTown(double distance_m) { return Lap(90, 60).At(distance_m) * At(0, 0, 1.75); }

std::vector<MapPoint> PointsOf(const Path& map_file, double voxel_m) {
  std::vector<MapPoint> all;
  Map(map_file).ReadPoints(voxel_m, [&](std::span<const MapPoint> points) {
    all.insert(all.end(), points.begin(), points.end());
  });
  return all;
}

double WallError(std::span<const MapPoint> points, const Pose& world_from_map, float half_m) {
  double sum = 0;
  double count = 0;
  for (const MapPoint& point : points) {
    const Eigen::Vector3d at = world_from_map * point.position.cast<double>();
    const double error_m = at.head<2>().cwiseAbs().maxCoeff() - half_m;
    if (at.z() < 1 || error_m < -3) continue;
    sum += error_m * error_m;
    count += 1;
  }
  return std::sqrt(sum / count);
}

}  // namespace cairn
