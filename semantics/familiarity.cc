#include "semantics/familiarity.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

constexpr size_t kSamples = 1000;
constexpr float kLeastMeanConfidence = 0.7F;
constexpr float kRoomM = 12;
constexpr float kLeastShareBeyondRoom = 0.05F;
constexpr float kLeastGroundShare = 0.02F;
constexpr float kLeastLevelCosine = 0.94F;  // 20 degrees.

}  // namespace

bool IsFamiliar(const VoxelCloud& cloud, std::span<const float> confidences,
                const ClassSet& classes) {
  float samples = 0;
  float confidence = 0;
  float beyond_room = 0;
  Distribution ground;
  for (size_t i = 0; i < cloud.size(); i += cloud.size() / kSamples + 1) {
    samples += 1;
    confidence += confidences[i];
    beyond_room += cloud.shapes[i].mean.norm() > kRoomM ? 1 : 0;
    if (classes.Is(cloud.labels[i], Role::kGround)) ground.Add(cloud.shapes[i].mean);
  }
  if (confidence <= kLeastMeanConfidence * samples ||
      beyond_room < kLeastShareBeyondRoom * samples) {
    return false;
  }
  const auto is_ground = [](const SemanticClass& entry) { return entry.role == Role::kGround; };
  if (std::ranges::none_of(classes.classes(), is_ground)) return true;
  if (ground.count < kLeastGroundShare * samples) return false;
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3f> solver;
  const Eigen::Vector3f normal = solver.computeDirect(Unpack(ground.scatter)).eigenvectors().col(0);
  return std::abs(normal.z()) > kLeastLevelCosine && normal.dot(ground.mean) * normal.z() < 0;
}

}  // namespace cairn
