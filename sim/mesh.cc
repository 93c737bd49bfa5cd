#include "sim/mesh.h"

#include <cmath>
#include <numbers>

namespace cairn {

using Eigen::Vector3f;

void Mesh::AddQuad(const std::array<Vector3f, 4>& corners, const Material& material) {
  for (const int corner : {0, 1, 2, 0, 2, 3}) vertices.push_back(corners[corner]);
  materials.insert(materials.end(), 2, material);
}

void Mesh::AddBox(const Place& place, const Vector3f& size, const Material& material,
                  const Eigen::Vector2f& taper) {
  const auto corner = [&](int i, bool top) -> Vector3f {
    Eigen::Array2f flat((i + 1) % 4 < 2 ? 0.5F : -0.5F, i % 4 < 2 ? 0.5F : -0.5F);
    if (top) flat *= taper.array();
    return place * Vector3f(flat.x(), flat.y(), top ? 1 : 0).cwiseProduct(size);
  };
  for (int i = 0; i < 4; ++i) {
    AddQuad({corner(i, false), corner(i + 1, false), corner(i + 1, true), corner(i, true)},
            material);
  }
  for (const bool top : {false, true}) {
    AddQuad({corner(0, top), corner(1, top), corner(2, top), corner(3, top)}, material);
  }
}

void Mesh::AddCylinder(const Place& place, float radius_m, float height_m,
                       const Material& material) {
  constexpr int kSides = 8;
  const auto rim = [&](int side, float z) -> Vector3f {
    const float angle = 2 * std::numbers::pi_v<float> * static_cast<float>(side) / kSides;
    return place * Vector3f(radius_m * std::cos(angle), radius_m * std::sin(angle), z);
  };
  for (int side = 0; side < kSides; ++side) {
    AddQuad({rim(side, 0), rim(side + 1, 0), rim(side + 1, height_m), rim(side, height_m)},
            material);
  }
}

void Mesh::AddFoliage(const Place& place, const Vector3f& radii, const Material& material,
                      Random& random) {
  const auto anywhere = [&] {
    Vector3f direction;
    for (float& value : direction) value = random.Normal(1);
    return direction.normalized();
  };
  const float leaf_m = 0.1F + 0.05F * radii.mean();
  const auto leaves = static_cast<int>(14 * radii.mean() * radii.mean() / (leaf_m * leaf_m));
  for (int leaf = 0; leaf < leaves; ++leaf) {
    const float depth = std::pow(random.Uniform(), 0.2F);  // Most grow at the surface.
    const Vector3f stem = place * (depth * anywhere().cwiseProduct(radii));
    for (int corner = 0; corner < 3; ++corner) vertices.emplace_back(stem + leaf_m * anywhere());
    materials.push_back(material);
  }
}

}  // namespace cairn
