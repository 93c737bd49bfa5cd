#include "sim/camera.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "geometry/voxel_key.h"

namespace cairn {
namespace {

using Eigen::Array3f;
using Eigen::Vector3f;

// From 0 to 1.
float Scrambled(uint64_t value) {
  return static_cast<float>(VoxelKeyHash()(VoxelKeyHash()(value) + value) & 0xFFFF) / 0xFFFF;
}

// Blotches of several sizes, about 1. Those that are smaller than a pixel fade out.
float Texture(const Vector3f& position, float pixel_m) {
  float texture = 1;
  for (const float size_m : {0.05F, 0.17F, 0.6F, 2.3F}) {
    // Skewed, so that no wall or road lies along the blotches' edges.
    const Vector3f skewed = position + 0.37F * Vector3f(position.z(), position.x(), position.y());
    const float blotch = Scrambled(PackVoxel(VoxelOf(skewed, 1 / size_m))) - 0.5F;
    texture += 0.25F * blotch * std::clamp(size_m / pixel_m - 1, 0.F, 1.F);
  }
  return texture;
}

Array3f Albedo(const Material& material) {
  const auto tint = [&](int channel) {
    return Scrambled(static_cast<uint64_t>(material.reflectance * 1e6F) + channel) - 0.5F;
  };
  const Array3f own(tint(0), tint(1), tint(2));
  const float brightness = material.reflectance;
  switch (material.kind) {
    case Kind::kVegetation:
      return brightness * (Array3f(0.3F, 0.42F, 0.17F) + 0.15F * own);
    case Kind::kGrass:
      return brightness * (Array3f(0.45F, 0.55F, 0.22F) + 0.15F * own);
    case Kind::kTrunk:
      return brightness * Array3f(0.35F, 0.3F, 0.22F);
    case Kind::kRoad:
      return Array3f::Constant(0.24F);
    case Kind::kCar:
      return 2 * brightness * (1 + 1.2F * own * own * own * 8);
    case Kind::kBuilding:
      return 5 * brightness * brightness * (Array3f(0.8F, 0.72F, 0.62F) + 0.2F * own);
    default:
      return brightness * (1 + 0.2F * own);
  }
}

}  // namespace

Eigen::Matrix3d SimulatedCamera::Intrinsics() {
  return Eigen::Matrix3d{{360, 0, (kWidth - 1) / 2.0}, {0, 360, 88}, {0, 0, 1}};
}

Pose SimulatedCamera::CameraFromLidar() {
  return Eigen::Translation3d(0, -0.08, 0.1) *
         Pose(Eigen::Matrix3d{{0, -1, 0}, {0, 0, -1}, {1, 0, 0}});
}

std::string SimulatedCamera::Render(const Simulator& simulator, const Pose& world_from_lidar,
                                    uint64_t seed) {
  constexpr float kFarM = 200;
  Random random(seed);
  const float azimuth = random.Angle();
  const Vector3f sun =
      Vector3f(std::cos(azimuth), std::sin(azimuth), random.Uniform(0.5F, 2)).normalized();
  const float sunshine = random.Uniform(0.3F, 2.2F);
  const Array3f sky = Array3f(1, 1, 1) - random.Uniform() * Array3f(0.55F, 0.3F, 0);
  const Eigen::Isometry3f pose = (world_from_lidar * CameraFromLidar().inverse()).cast<float>();
  const Eigen::Matrix3f rays = pose.linear() * Intrinsics().inverse().cast<float>();
  const auto light = [&](const Vector3f& ray) -> Array3f {
    const std::optional<Simulator::Hit> hit = simulator.Cast(pose.translation(), ray, kFarM);
    if (!hit) return ray.z() > 0 ? sky : Array3f(0.2F, 0.25F, 0.15F);
    const Vector3f position = pose.translation() + hit->range_m * ray;
    const float facing = hit->normal.dot(sun);
    const bool is_lit = facing > 0 && !simulator.Cast(position + 0.02F * hit->normal, sun, 50);
    const float pixel_m = hit->range_m / (360 * std::sqrt(-hit->normal.dot(ray)) + 1);
    return Albedo(hit->material) * Texture(position, pixel_m) *
           ((0.3F + 0.12F * hit->normal.z()) * (sky + 1) / 2 + (is_lit ? sunshine * facing : 0));
  };
  std::string file = fmt::format("P6\n{} {}\n255\n", kWidth, kHeight);
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) {
      const Vector3f pixel = Eigen::Vector3i(x, y, 1).cast<float>();
      for (const float value : light((rays * pixel).normalized()))
        file += static_cast<char>(std::lround(255 * std::pow(std::clamp(value, 0.F, 1.F), 0.7F)));
    }
  }
  return file;
}

}  // namespace cairn
