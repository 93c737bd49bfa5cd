#include "semantics/familiarity.h"

#include "geometry/ground_plane.h"

namespace cairn {
namespace {

constexpr size_t kSamples = 400;
constexpr float kLeastMeanConfidence = 0.7F;
constexpr float kRoomM = 12;
constexpr float kLeastShareBeyondRoom = 0.05F;
constexpr float kLeastGroundShare = 0.1F;   // Of the flat patches.
constexpr float kLeastLevelCosine = 0.94F;  // 20 degrees.

}  // namespace

bool IsOutdoors(const std::vector<Distribution>& voxels) {
  float samples = 0;
  float beyond_room = 0;
  for (size_t i = 0; i < voxels.size(); i += voxels.size() / kSamples + 1) {
    samples += 1;
    beyond_room += voxels[i].mean.norm() > kRoomM ? 1 : 0;
  }
  return beyond_room >= kLeastShareBeyondRoom * samples;
}

// It counts patches, because the one GroundPlane often misses the ground of a thin or narrow scan.
bool HasLevelGround(const Pyramid& pyramid) {
  const std::vector<Distribution>& patches = pyramid[4].shapes;
  float flat = 0;
  float ground = 0;
  for (size_t i = 0; i < patches.size(); i += patches.size() / kSamples + 1) {
    const std::optional<Eigen::Vector3f> normal = NormalIfFlat(patches[i], 10);
    if (!normal) continue;
    flat += 1;
    const bool is_below = normal->dot(patches[i].mean) * normal->z() < 0;
    ground += is_below && std::abs(normal->z()) > kLeastLevelCosine ? 1 : 0;
  }
  return ground > kLeastGroundShare * flat;
}

bool IsConfident(std::span<const float> confidences) {
  return !confidences.empty() &&
         Eigen::ArrayXf::Map(confidences.data(), std::ssize(confidences)).mean() >
             kLeastMeanConfidence;
}

}  // namespace cairn
