#include "sim/suburb.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include "sim/props.h"

namespace cairn {
namespace {

using Eigen::Vector3f;

// A stretch of one side of the way. Distances across are from the lap's line.
class Plot {
 public:
  Plot(const Lap& lap, float sign, float start_m, bool is_park, Random& random, Mesh& mesh)
      : lap_(lap),
        sign_(sign),
        is_park_(is_park),
        random_(random),
        mesh_(mesh),
        start_m_(start_m),
        length_m_(std::round(random.Uniform(10, 30))),
        road_m_(is_park ? random.Uniform(0.8F, 3) : random.Uniform(2.4F, 7.5F)),
        verge_m_(road_m_ + (!is_park && random.Chance(0.35F) ? random.Uniform(0.8F, 3.5F) : 0)),
        pavement_m_(verge_m_ + (!is_park && random.Chance(0.8F) ? random.Uniform(1.2F, 3) : 0)),
        kerb_m_(random.Uniform(0.01F, 0.15F)),
        garden_m_(random.Chance(0.25F) && !is_park ? 0.2F
                                                   : random.Uniform(1.5F, is_park ? 30 : 12)),
        is_yard_(random.Chance(is_park ? 0.08F : 0.17F)),
        slope_(is_yard_ ? 0 : std::pow(random.Uniform(), 3.F) * random.Uniform(-0.15F, 0.4F)),
        tufts_m_(std::pow(random.Uniform(), 2.F) * 0.07F),
        drive_m_(random.Chance(0.4F) ? std::round(random.Uniform(3, 6)) : 0) {}

  // Returns where it ends.
  float Build() {
    LayGround();
    const bool is_built = random_.Chance(is_park_ ? 0.3F : 0.8F) && BuildHouse();
    const float depth_m = is_built ? garden_m_ : 35;
    if (!is_park_ || is_yard_) ParkCars(depth_m);
    if (!is_yard_ && depth_m > 1) Plant(depth_m);
    if (depth_m > 1 && random_.Chance(is_park_ ? 0.25F : 0.5F)) Enclose(depth_m);
    for (size_t poles = random_.Below(3); poles > 0; --poles) {
      const float across_m = random_.Uniform(road_m_ + 0.3F, pavement_m_ + 0.8F);
      Put(Anywhere(), across_m, AddPole);
    }
    if (random_.Chance(0.3F)) Put(Anywhere(), pavement_m_ - 0.3F, AddPerson);
    const bool is_avenue = random_.Chance(verge_m_ > road_m_ ? 0.7F : 0.2F);
    for (float at = random_.Uniform(0, 6); is_avenue && at < length_m_;
         at += random_.Uniform(6, 13))
      Put(at, std::max((road_m_ + verge_m_) / 2, road_m_ + 0.6F), AddWildTree);
    return start_m_ + length_m_;
  }

 private:
  static constexpr float kReachM = 60;

  float Anywhere() { return random_.Uniform(drive_m_, length_m_); }

  // The slope dies away at the plot's ends, where it meets its neighbours.
  float Height(float along_m, float across_m) const {
    const float beyond_m = std::clamp(across_m - pavement_m_, 0.F, 12.F);
    const float hump = std::sin(std::numbers::pi_v<float> * along_m / length_m_);
    const float camber_m = -0.015F * std::min(across_m, road_m_);
    return camber_m + (across_m > road_m_ ? kerb_m_ : 0) + slope_ * beyond_m * hump * hump;
  }

  Mesh::Place Place(float along_m, float across_m) const {
    return lap_.At(start_m_ + along_m, sign_ * across_m).cast<float>() *
           Eigen::Translation3f(0, 0, Height(along_m, across_m));
  }

  // On the inside of a corner, the ground there belongs to the next street.
  bool IsOwn(float along_m, float across_m) const {
    const Vector3f point = Place(along_m, across_m).translation();
    return lap_.DistanceTo(point.head<2>().cast<double>()) > across_m - 0.7F;
  }

  void Put(float along_m, float across_m, Prop prop, float heading = 0) {
    if (across_m < 1.2F || !IsOwn(along_m, across_m)) return;
    prop(mesh_, Place(along_m, across_m) * Eigen::AngleAxisf(heading, Vector3f::UnitZ()), random_);
  }

  void LayGround() {
    const Material road{Kind::kRoad, random_.Uniform(0.15F, 0.32F), 0.002F};
    const Material paving{Kind::kPavement, random_.Uniform(0.18F, 0.38F), 0.003F};
    const Material grass{Kind::kGrass, random_.Uniform(0.28F, 0.48F), 0.005F + tufts_m_ / 4};
    const float phase = random_.Angle();
    const auto strip = [&](float at, float from_m, float to_m, const Material& material) {
      const auto corner = [&](float along_m, float across_m) -> Vector3f {
        const float bumps = std::sin(2.3F * along_m + 1.7F * across_m + phase) *
                            std::sin(0.9F * along_m - 2.9F * across_m);
        const bool is_inside =
            material.kind == Kind::kGrass && across_m > from_m && across_m < to_m;
        const float up_m = is_inside ? 0.02F + tufts_m_ * (1 + bumps) : 0;
        return Place(along_m, across_m).translation() + Vector3f(0, 0, up_m);
      };
      for (float across_m = from_m; across_m < to_m && IsOwn(at + 0.5F, across_m);) {
        const float next_m = std::min(to_m, across_m + 0.6F + across_m / 15);
        mesh_.AddQuad({corner(at, across_m), corner(at + 1, across_m), corner(at + 1, next_m),
                       corner(at, next_m)},
                      material);
        across_m = next_m;
      }
    };
    const float kerb_m = road_m_ + 0.02F;
    for (float at = 0; at < length_m_; at += 1) {
      const bool is_drive = at < drive_m_;
      const float yard_m = pavement_m_ + (is_drive || is_yard_ ? garden_m_ : 0);
      strip(at, 0, road_m_, road);
      strip(at, road_m_, kerb_m, paving);
      strip(at, kerb_m, verge_m_, is_drive ? paving : grass);
      strip(at, std::max(verge_m_, kerb_m), yard_m, paving);
      strip(at, std::max(yard_m, kerb_m), kReachM, grass);
    }
  }

  bool BuildHouse() {
    const float height_m =
        random_.Chance(0.25F) ? random_.Uniform(10, 20) : random_.Uniform(2.5F, 8);
    const float depth_m = random_.Uniform(7, 13);
    const Vector3f size(length_m_ - random_.Uniform(0, 6), depth_m, height_m);
    const float across_m = pavement_m_ + garden_m_ + size.y() / 2;
    const float back_m = across_m + size.y() / 2;
    if (!IsOwn(0, back_m) || !IsOwn(length_m_, back_m)) return false;
    const Mesh::Place place =
        Place(length_m_ / 2, across_m) * Eigen::Translation3f(0, 0, std::min(-12 * slope_, 0.F)) *
        Eigen::AngleAxisf(garden_m_ > 5 ? random_.Around(0.3F) : 0, Vector3f::UnitZ());
    const size_t first = mesh_.materials.size();
    const Vector3f whole = size + Vector3f(0, 0, std::max(12 * slope_, 0.F));
    AddBuilding(mesh_, place, whole, random_);
    if (random_.Chance(0.4F)) {  // Blank walls.
      mesh_.AddBox(place, whole + Vector3f(0.4F, 0.4F, 0), mesh_.materials.back());
    }
    const float roughness_m = random_.Uniform(0, 0.02F);
    for (Material& material : std::span(mesh_.materials).subspan(first))
      material.roughness_m += roughness_m;
    if (garden_m_ < 4) return true;
    for (size_t wings = random_.Below(3); wings > 0; --wings) {  // Porches, balconies and garages.
      const Vector3f wing =
          Vector3f{random_.Uniform(1, 3), random_.Uniform(2, 5), random_.Uniform(2, 6)}.reverse();
      const float up_m = wing.z() < 2 ? random_.Uniform(2, 5) : 0;
      const Material wall{Kind::kBuilding, random_.Uniform(0.15F, 0.5F), 0.003F};
      mesh_.AddBox(
          place * Eigen::Translation3f(random_.Around(size.x() / 2), -sign_ * size.y() / 2, up_m),
          wing, wall);
    }
    return true;
  }

  void ParkCars(float depth_m) {
    constexpr float kAcross = std::numbers::pi_v<float> / 2;
    const float share = road_m_ > 4 ? random_.Uniform(-0.3F, 1.2F) : 0;
    for (float at = drive_m_ + 2.6F; at < length_m_ - 2.5F; at += random_.Uniform(5.2F, 7)) {
      if (random_.Chance(share)) Put(at, road_m_ - random_.Uniform(0.4F, 1.1F), AddRoundCar);
    }
    if (std::min(depth_m, garden_m_) < 5.5F) return;
    if (drive_m_ > 0 && random_.Chance(0.5F))
      Put(drive_m_ / 2, pavement_m_ + 3, AddRoundCar, kAcross);
    for (float at = drive_m_ + 1.5F; is_yard_ && at < length_m_ - 1; at += 2.7F) {
      if (random_.Chance(0.6F)) Put(at, pavement_m_ + 2.8F, AddRoundCar, kAcross);
    }
  }

  void Plant(float depth_m) {
    const auto plants = static_cast<size_t>(random_.Uniform() * length_m_ * std::sqrt(depth_m) / 5);
    for (size_t i = 0; i < plants; ++i) {
      const float across_m = pavement_m_ + 1 + std::pow(random_.Uniform(), 1.5F) * (depth_m - 1);
      const float heading = random_.Angle();
      const Prop plant = random_.Chance(is_park_ ? 0.6F : 0.35F) ? AddWildTree : AddShrub;
      Put(Anywhere(), across_m, plant, heading);
    }
  }

  void Enclose(float depth_m) {
    const Border border = DrawBorder(random_);
    const bool is_hedge = border.style == Border::Style::kHedge || random_.Chance(0.15F);
    const bool has_fence = border.style != Border::Style::kHedge && random_.Chance(0.8F);
    const float hedge_height_m = random_.Uniform(0.6F, 2.8F);
    const Vector3f hedge(1.4F, random_.Uniform(0.5F, 1.6F), hedge_height_m);
    const float reflectance = random_.Uniform(0.25F, 0.48F);
    const auto piece = [&](const Eigen::Vector2f& from, const Eigen::Vector2f& to) {
      if (!IsOwn(from.x(), from.y())) return;
      const Mesh::Place start = Place(from.x(), from.y());
      if (has_fence)
        AddBorder(mesh_, start.translation(), Place(to.x(), to.y()).translation(), border, random_);
      if (!is_hedge) return;
      const float heading = std::atan2(to.y() - from.y(), to.x() - from.x());
      AddHedge(mesh_,
               start * Eigen::AngleAxisf(heading, Vector3f::UnitZ()) *
                   Eigen::Translation3f(0, sign_ * (hedge.y() / 2 + 0.1F), 0),
               hedge, reflectance, random_);
    };
    const float front_m = pavement_m_ + (random_.Chance(0.7F) ? 0.1F : random_.Uniform(0, 4));
    for (float at = drive_m_; at < length_m_; at += 1) piece({at, front_m}, {at + 1, front_m});
    const float back_m = random_.Chance(0.5F) ? pavement_m_ + std::min(depth_m, 20.F) : 0;
    for (float at = front_m; at < back_m; at += 1) piece({drive_m_, at}, {drive_m_, at + 1});
  }

  const Lap& lap_;
  float sign_;
  bool is_park_;
  Random& random_;
  Mesh& mesh_;
  float start_m_;
  float length_m_;
  // Where each ends.
  float road_m_;
  float verge_m_;
  float pavement_m_;
  float kerb_m_;
  float garden_m_;  // Its depth.
  bool is_yard_;    // Whether the garden is paved.
  float slope_;
  float tufts_m_;
  float drive_m_;  // The width of a driveway at its start.
};

}  // namespace

World BuildSuburb(const Lap& lap, bool is_park, uint64_t seed) {
  World world;
  Random random(seed);
  for (const float sign : {1.F, -1.F}) {
    for (float at = 0; at < lap.length_m();)
      at = Plot(lap, sign, at, is_park, random, world.fixed).Build();
  }
  return world;
}

}  // namespace cairn
