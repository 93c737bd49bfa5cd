#include "sim/props.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace cairn {
namespace {

using Eigen::AngleAxisf;
using Eigen::Vector3f;
using At = Eigen::Translation3f;

constexpr float kQuarterTurn = std::numbers::pi_v<float> / 2;

Material Leaves(Random& random) { return {Kind::kVegetation, random.Uniform(0.25F, 0.45F), 0.02F}; }

}  // namespace

void AddTree(Mesh& mesh, const Mesh::Place& place, Random& random) {
  mesh.objects.emplace_back(Kind::kTrunk, place.translation());
  const float trunk_m = random.Uniform(1.8F, 4);
  const float radius_m = random.Uniform(1.2F, 3.5F);
  const float tall_m = radius_m * random.Uniform(0.8F, 1.6F);
  const Mesh::Place leaning = place * AngleAxisf(random.Around(0.1F), Vector3f::UnitX());
  const Material bark{Kind::kTrunk, random.Uniform(0.2F, 0.4F), 0.012F};
  mesh.AddCylinder(leaning, radius_m * random.Uniform(0.05F, 0.11F), trunk_m + tall_m / 2, bark);
  const Material leaves = Leaves(random);
  mesh.AddFoliage(leaning * At(0, 0, trunk_m + 0.9F * tall_m), {radius_m, radius_m, tall_m}, leaves,
                  random);
}

void AddBush(Mesh& mesh, const Mesh::Place& place, Random& random) {
  const Vector3f radii{random.Uniform(0.5F, 2), random.Uniform(0.5F, 1.2F),
                       random.Uniform(0.5F, 1.5F)};
  const Material leaves = Leaves(random);
  mesh.AddFoliage(place * At(0, 0, 0.6F * radii.z()), radii, leaves, random);
}

void AddWildTree(Mesh& mesh, const Mesh::Place& place, Random& random) {
  const float trunk_m = random.Uniform(1.2F, 4.5F);
  const float crown_m = random.Uniform(1, 4);
  const float radius_m = crown_m * random.Uniform(0.04F, 0.11F);
  const Material bark{Kind::kTrunk, random.Uniform(0.2F, 0.42F), random.Uniform(0.003F, 0.015F)};
  const auto leaning = [&](const Mesh::Place& foot, float most) -> Mesh::Place {
    const AngleAxisf lean(random.Uniform(most / 3, most), Vector3f::UnitX());
    return foot * AngleAxisf(random.Angle(), Vector3f::UnitZ()) * lean;
  };
  const Mesh::Place stem = leaning(place, 0.08F);
  mesh.AddCylinder(stem * At(0, 0, -0.2F), radius_m, trunk_m + 0.2F, bark);
  const Material leaves = Leaves(random);
  for (size_t boughs = 2 + random.Below(4); boughs > 0; --boughs) {
    const Mesh::Place bough = leaning(stem * At(0, 0, trunk_m), 0.9F);
    const float length_m = crown_m * random.Uniform(0.6F, 1.2F);
    mesh.AddCylinder(bough, 0.55F * radius_m, 0.4F * length_m, bark);
    mesh.AddCylinder(bough, 0.35F * radius_m, length_m, leaves);
    mesh.AddFoliage(bough * At(0, 0, length_m),
                    crown_m * Vector3f(0.6F, 0.6F, random.Uniform(0.5F, 0.9F)), leaves, random);
  }
}

void AddShrub(Mesh& mesh, const Mesh::Place& place, Random& random) {
  const Material leaves = Leaves(random);
  const float size_m = 0.25F + 1.6F * std::pow(random.Uniform(), 2.F);
  const float tall = random.Chance(0.2F) ? random.Uniform(1.5F, 3) : random.Uniform(0.5F, 1.3F);
  for (size_t clumps = 1 + random.Below(3); clumps > 0; --clumps) {
    const Vector3f radii = size_m * random.Uniform(0.7F, 1.2F) * Vector3f(1, 1, tall);
    const Mesh::Place at = place * At(random.Around(1.5F * size_m), 0, 0.6F * radii.z());
    mesh.AddFoliage(at, radii, leaves, random);
    if (random.Chance(0.4F)) continue;
    // Real leaves are so small that a dense bush is a rough solid.
    const Material core{Kind::kVegetation, leaves.reflectance, random.Uniform(0.04F, 0.09F)};
    mesh.AddBox(at * At(0, 0, -0.6F * radii.z()), 1.3F * radii, core, {0.6F, 0.6F});
  }
}

void AddHedge(Mesh& mesh, const Mesh::Place& place, const Vector3f& size, float reflectance,
              Random& random) {
  const Material leaves{Kind::kVegetation, reflectance, random.Uniform(0.03F, 0.07F)};
  const Vector3f own = size * random.Uniform(0.92F, 1.08F);
  mesh.AddBox(place * At(0, random.Around(0.06F), 0), own, leaves, {1, 0.75F});
  const float wild = reflectance > 0.36F ? 0.62F : 0.5F;  // Others are clipped.
  mesh.AddFoliage(place * At(0, 0, own.z() / 2), wild * own, leaves, random);
}

void AddRoundCar(Mesh& mesh, const Mesh::Place& place, Random& random) {
  constexpr int kSlices = 12;
  const Material paint{Kind::kCar, random.Uniform(0, 0.3F), 0.004F};
  const bool is_van = random.Chance(0.15F);
  const float height_m = is_van ? random.Uniform(1.8F, 2.6F) : random.Uniform(1.35F, 1.7F);
  const float width_m = random.Uniform(1.65F, 1.9F);
  const Vector3f size(random.Uniform(3.6F, 4.9F) + (is_van ? 1.F : 0), width_m, height_m);
  const float boot = random.Chance(0.4F) ? 0.17F : 0.03F;
  const float bonnet = is_van ? 0.12F : 0.25F;
  const float askew = random.Around(0.06F);
  const Mesh::Place body =
      place * AngleAxisf(askew + (random.Chance(0.5F) ? 0 : 2 * kQuarterTurn), Vector3f::UnitZ());
  // Half a cross-section, from the sill to the middle of the roof.
  const auto rib = [&](int slice, float side) {
    const float along = static_cast<float>(slice) / kSlices;
    const float end = std::pow(std::abs(2 * along - 1), 6.F);
    const float cabin = std::clamp(std::min(along - boot, 1 - bonnet - along) / 0.17F, 0.F, 1.F);
    const float y = side * size.y() / 2 * (1 - 0.2F * end);
    const float x = (along - 0.5F) * size.x();
    const float waist_m = 0.95F - 0.25F * end;
    const float roof_m = std::lerp(waist_m + 0.03F, size.z(), cabin);
    return std::array<Vector3f, 5>{Vector3f(x, 0.94F * y, 0.2F), Vector3f(x, y, 0.55F),
                                   Vector3f(x, 0.96F * y, waist_m), Vector3f(x, 0.72F * y, roof_m),
                                   Vector3f(x, 0, roof_m + 0.04F)};
  };
  for (const float side : {-1.F, 1.F}) {
    for (int slice = 0; slice < kSlices; ++slice) {
      const std::array<Vector3f, 5> a = rib(slice, side);
      const std::array<Vector3f, 5> b = rib(slice + 1, side);
      for (int i = 0; i < 4; ++i) {
        const bool is_glass = i == 2 ? a[3].z() > 1.2F : std::abs(a[i].z() - b[i].z()) > 0.15F;
        if (is_glass && random.Chance(is_van ? 0.2F : 0.7F)) continue;
        mesh.AddQuad({body * a[i], body * b[i], body * b[i + 1], body * a[i + 1]}, paint);
      }
    }
    for (const float x : {-0.3F, 0.3F}) {
      mesh.AddCylinder(body * At(x * size.x(), side * 0.43F * size.y() + 0.1F, 0.31F) *
                           AngleAxisf(kQuarterTurn, Vector3f::UnitX()),
                       0.31F, 0.2F, {Kind::kCar, 0.05F, 0});
    }
  }
  mesh.AddBox(body * At(0, 0, 0.25F), {size.x(), 0.8F * size.y(), 0.48F}, paint);
  mesh.AddBox(body * At(-0.05F * size.x(), 0, 0.7F), {0.3F * size.x(), 0.7F * size.y(), 0.45F},
              {Kind::kCar, 0.05F, 0.04F});  // The seats.
}

void AddPole(Mesh& mesh, const Mesh::Place& place, Random& random) {
  const Material steel{Kind::kPole, random.Uniform(0.15F, 0.45F), 0};
  const bool is_lamp = random.Chance(0.5F);
  mesh.objects.emplace_back(is_lamp ? Kind::kPole : Kind::kSign, place.translation());
  if (is_lamp) {
    const float height_m = random.Uniform(4, 9);
    mesh.AddCylinder(place, random.Uniform(0.05F, 0.12F), height_m, steel);
    mesh.AddBox(place * At(0, 0, height_m), {0.25F, random.Uniform(0.3F, 2.5F), 0.15F}, steel);
    return;
  }
  const float height_m = random.Uniform(1.6F, 2.8F);
  mesh.AddCylinder(place, 0.04F, height_m, steel);
  mesh.AddBox(place * At(0, 0, height_m),
              {0.03F, random.Uniform(0.4F, 1), random.Uniform(0.4F, 0.9F)}, {Kind::kSign, 0.9F, 0});
}

void AddPerson(Mesh& mesh, const Mesh::Place& place, Random& random) {
  const Material clothes{Kind::kPerson, random.Uniform(0.1F, 0.4F), 0.015F};
  Mesh::Place body = place * AngleAxisf(random.Angle(), Vector3f::UnitZ());
  body.scale(random.Uniform(0.85F, 1.1F));
  const float stride = random.Around(0.35F);
  for (const float side : {-1.F, 1.F}) {
    mesh.AddCylinder(body * At(0, 0.1F * side, 0.9F) *
                         AngleAxisf(2 * kQuarterTurn + side * stride, Vector3f::UnitY()),
                     0.08F, 0.9F, clothes);
  }
  mesh.AddCylinder(body * At(0, 0, 0.85F) * Eigen::Scaling(0.6F, 1.F, 1.F), 0.25F, 0.65F, clothes);
  mesh.AddCylinder(body * At(0, 0, 1.5F), 0.1F, 0.25F, clothes);
}

void AddParkedCar(Mesh& mesh, const Mesh::Place& place, Random& random) {
  const Mesh::Place askew = place * AngleAxisf(random.Around(0.06F), Vector3f::UnitZ());
  mesh.objects.emplace_back(Kind::kCar, place.translation());
  AddVehicle(mesh, askew, Kind::kCar, random);
}

void AddVehicle(Mesh& mesh, const Mesh::Place& place, Kind kind, Random& random) {
  const Material paint{kind, random.Uniform(0.03F, 0.35F), 0.008F};
  const bool van = random.Chance(0.2F);
  const float length_m = van ? random.Uniform(4.8F, 7) : random.Uniform(3.7F, 4.8F);
  const float width_m = van ? 2 : 1.75F;
  mesh.AddBox(place * At(0, 0, 0.22F), {length_m, width_m, 0.33F}, paint);
  mesh.AddBox(place * At(0, 0, 0.55F), {length_m, width_m, 0.35F}, paint, {0.93F, 0.95F});
  mesh.AddBox(place * At(-0.1F * length_m, 0, 0.9F),
              {0.7F * length_m, 0.95F * width_m, van ? random.Uniform(1, 1.9F) : 0.55F}, paint,
              {van ? 0.92F : 0.6F, van ? 0.95F : 0.75F});
  for (const float x : {-0.3F, 0.3F}) {
    for (const float y : {-0.45F, 0.45F}) {
      mesh.AddBox(place * At(x * length_m, y * width_m, 0), {0.3F, 0.2F, 0.3F}, {kind, 0.05F, 0},
                  {2, 1});
    }
  }
}

void AddBuilding(Mesh& mesh, const Mesh::Place& place, const Vector3f& size, Random& random) {
  const Material plaster{Kind::kBuilding, random.Uniform(0.15F, 0.5F), 0.003F};
  mesh.AddBox(place, size, {Kind::kBuilding, 0.08F, 0.02F});  // Seen as the windows.
  const Vector3f outer = size + Vector3f(0.35F, 0.35F, 0);
  const float storey_m = random.Uniform(2.7F, 3.5F);
  const float band_m = storey_m * random.Uniform(0.45F, 0.7F);
  for (float z = -0.5F; z < size.z(); z += storey_m) {
    mesh.AddBox(place * At(0, 0, z), {outer.x(), outer.y(), band_m}, plaster);
  }
  for (int axis = 0; axis < 2; ++axis) {  // Piers between the windows, right through the house.
    const auto bays = static_cast<int>(size[axis] / random.Uniform(2.2F, 4.5F)) + 1;
    Vector3f pier = outer;
    pier[axis] = size[axis] / static_cast<float>(bays) * random.Uniform(0.35F, 0.7F);
    for (int i = 0; i <= bays; ++i) {
      const float share = static_cast<float>(i) / static_cast<float>(bays) - 0.5F;
      mesh.AddBox(place * At(share * (outer[axis] - pier[axis]) * Vector3f::Unit(axis)), pier,
                  plaster);
    }
  }
  if (size.z() < 12) {
    mesh.AddBox(place * At(0, 0, size.z()),
                {outer.x() + 0.6F, outer.y() + 0.8F, random.Uniform(1.5F, 4)}, plaster, {1, 0.01F});
  }
}

Border DrawBorder(Random& random) {
  return {static_cast<Border::Style>(random.Below(3)), random.Uniform(0.7F, 1.9F),
          random.Uniform(0.15F, 0.45F)};
}

void AddBorder(Mesh& mesh, const Vector3f& from, const Vector3f& to, const Border& border,
               Random& random) {
  const Vector3f span = to - from;
  const Mesh::Place place(At(from + span / 2) *
                          AngleAxisf(std::atan2(span.y(), span.x()), Vector3f::UnitZ()));
  const float length_m = span.norm();
  const float height_m = border.height_m;
  const Material material{Kind::kFence, border.reflectance, 0.004F};
  if (border.style == Border::Style::kWall) {
    mesh.AddBox(place, {length_m, 0.15F, height_m}, material);
  } else if (border.style == Border::Style::kPickets) {
    for (float x = -length_m / 2; x < length_m / 2; x += 0.15F) {
      mesh.AddBox(place * At(x, 0, 0), {0.08F, 0.02F, height_m}, material);
    }
    mesh.AddBox(place * At(0, 0, 0.8F * height_m), {length_m, 0.05F, 0.07F}, material);
  } else {
    const Material leaves{Kind::kVegetation, border.reflectance, 0.05F};
    mesh.AddBox(place, {length_m, 0.6F, height_m}, leaves, {1, 0.7F});
    mesh.AddFoliage(place * At(0, 0, height_m / 2), {0.7F * length_m, 0.5F, 0.6F * height_m},
                    leaves, random);
  }
}

}  // namespace cairn
