#pragma once

#include <Eigen/Geometry>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "util/random.h"

namespace cairn {

// SemanticKITTI's ids of what the simulator builds.
enum class Kind : uint16_t {
  kCar = 10,
  kPerson = 30,
  kRoad = 40,
  kPavement = 48,
  kBuilding = 50,
  kFence = 51,
  kVegetation = 70,
  kTrunk = 71,
  kGrass = 72,
  kPole = 80,
  kSign = 81,
  kMovingCar = 252,
};

struct Material {
  Kind kind = Kind::kBuilding;
  float reflectance = 0.3F;
  float roughness_m = 0;  // Texture too fine for triangles, as a deviation along the normal.
};

// Triangles, each of a material. Shapes stand on the origin of their `place`, with z up.
struct Mesh {
  using Place = Eigen::Affine3f;

  // The corners go around it.
  void AddQuad(const std::array<Eigen::Vector3f, 4>& corners, const Material& material);
  // `taper` is the size of the top over that of the base, in x and y.
  void AddBox(const Place& place, const Eigen::Vector3f& size, const Material& material,
              const Eigen::Vector2f& taper = {1, 1});
  void AddCylinder(const Place& place, float radius_m, float height_m, const Material& material);
  // Loose leaves that fill an ellipsoid around the origin, so that rays enter it.
  void AddFoliage(const Place& place, const Eigen::Vector3f& radii, const Material& material,
                  Random& random);

  std::vector<Eigen::Vector3f> vertices;  // Three for each triangle.
  std::vector<Material> materials;
  // Where a town's cars, trunks, poles and signs stand, to score objects by.
  std::vector<std::pair<Kind, Eigen::Vector3f>> objects;
};

}  // namespace cairn
