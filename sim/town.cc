#include "sim/town.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sim/props.h"

namespace cairn {
namespace {

using Eigen::Vector3f;

constexpr float kLaneM = 3;
constexpr float kKerbM = 0.12F;

// Furnishes one side of the street. Distances across are from the lap's line.
class Side {
 public:
  Side(const Lap& lap, float sign, Random& random, Mesh& mesh)
      : lap_(lap),
        sign_(sign),
        random_(random),
        mesh_(mesh),
        road_m_(random.Uniform(6.5F, 7.2F)),
        pavement_m_(road_m_ + random.Uniform(1.2F, 2.2F)) {}

  void Build() {
    LayGround();
    Along(5, 14, [&](float at) {
      if (random_.Chance(0.55F)) Put(at, road_m_ - 1, 0, AddParkedCar);
    });
    Along(12, 35, [&](float at) { Put(at, road_m_ + random_.Uniform(0.3F, 1), kKerbM, AddPole); });
    Along(15, 70, [&](float at) { Put(at, road_m_ + 1, kKerbM, AddPerson); });
    for (float at = 0; at < lap_.length_m() - 10;) {
      const float length_m = random_.Uniform(12, 30);
      BuildPlot(at, length_m);
      at += length_m;
    }
  }

 private:
  Mesh::Place Place(float along_m, float across_m, float up_m) const {
    return lap_.At(along_m, sign_ * across_m).cast<float>() * Eigen::Translation3f(0, 0, up_m);
  }

  // On the inside of a corner, what is far from one street may stand on the next.
  bool IsClear(const Vector3f& point, float least_m) const {
    return lap_.DistanceTo(point.head<2>().cast<double>()) > least_m;
  }

  void Put(float along_m, float across_m, float up_m, Prop prop) {
    const Mesh::Place place = Place(along_m, across_m, up_m);
    if (IsClear(place.translation(), std::min(across_m, pavement_m_) - 0.5F)) {
      prop(mesh_, place, random_);
    }
  }

  template <class Action>
  void Along(float least_gap_m, float most_gap_m, const Action& act) {
    for (float at = random_.Uniform(0, most_gap_m); at < lap_.length_m() - least_gap_m;
         at += random_.Uniform(least_gap_m, most_gap_m)) {
      act(at);
    }
  }

  void LayGround() {
    const Material road{Kind::kRoad, random_.Uniform(0.15F, 0.3F), 0.002F};
    const Material pavement{Kind::kPavement, random_.Uniform(0.2F, 0.35F), 0.003F};
    const auto pieces = static_cast<int>(lap_.length_m());
    const auto piece_m = static_cast<float>(lap_.length_m() / pieces);
    for (int piece = 0; piece < pieces; ++piece) {
      const float at = piece_m * static_cast<float>(piece);
      const auto strip = [&](float near_m, float near_z, float far_m, float far_z,
                             const Material& material) {
        const auto corner = [&](float along_m, float across_m, float z) -> Vector3f {
          return Place(along_m, across_m, z).translation();
        };
        mesh_.AddQuad({corner(at, near_m, near_z), corner(at + piece_m, near_m, near_z),
                       corner(at + piece_m, far_m, far_z), corner(at, far_m, far_z)},
                      material);
      };
      strip(0, 0, road_m_, 0, road);
      strip(road_m_, 0, road_m_, kKerbM, pavement);
      strip(road_m_, kKerbM, pavement_m_, kKerbM, pavement);
    }
  }

  void BuildPlot(float start_m, float length_m) {
    const float garden_m = random_.Chance(0.25F) ? 0.3F : random_.Uniform(2, 12);
    const bool built = random_.Chance(0.75F);
    if (built) {
      const float height_m =
          random_.Chance(0.3F) ? random_.Uniform(12, 30) : random_.Uniform(3, 10);
      const float depth_m = random_.Uniform(7, 14);
      const Vector3f size(length_m - random_.Uniform(0, 7), depth_m, height_m);
      const Mesh::Place place =
          Place(start_m + length_m / 2, pavement_m_ + garden_m + size.y() / 2, 0) *
          Eigen::AngleAxisf(garden_m > 4 ? random_.Around(0.2F) : 0, Vector3f::UnitZ());
      bool clear = true;
      for (const float x : {-0.5F, 0.F, 0.5F}) {
        for (const float y : {-0.5F, 0.5F}) {
          clear = clear && IsClear(place * Vector3f(x * size.x(), y * size.y(), 0), pavement_m_);
        }
      }
      if (clear) AddBuilding(mesh_, place, size, random_);
    }
    if (built && garden_m < 2) return;
    const float depth_m = built ? garden_m - 1 : 30;
    for (size_t plants = random_.Below(built ? 5 : 10); plants > 0; --plants) {
      const float along_m = start_m + random_.Uniform(0, length_m);
      const float across_m = pavement_m_ + random_.Uniform(0.5F, depth_m);
      Put(along_m, across_m, 0, random_.Chance(0.6F) ? AddTree : AddBush);
    }
    if (random_.Chance(0.4F)) return;
    const Border border = DrawBorder(random_);
    for (float at = start_m; at < start_m + length_m - 4; at += 2) {
      AddBorder(mesh_, Place(at, pavement_m_ + 0.3F, 0).translation(),
                Place(at + 2, pavement_m_ + 0.3F, 0).translation(), border, random_);
    }
  }

  const Lap& lap_;
  float sign_;
  Random& random_;
  Mesh& mesh_;
  float road_m_;
  float pavement_m_;
};

// Uneven grass in tiles, as far as a lidar sees from the lap. Under the street it dips away.
void LayGrass(const Lap& lap, Random& random, Mesh& mesh) {
  constexpr float kTileM = 3;
  constexpr float kReachM = 90;
  const Material grass{Kind::kGrass, random.Uniform(0.3F, 0.45F), random.Uniform(0.01F, 0.03F)};
  const float phase = random.Angle();
  const auto corner = [&](int i, int j) {
    const Eigen::Vector2f at(static_cast<float>(i) * kTileM, static_cast<float>(j) * kTileM);
    const auto away_m = static_cast<float>(lap.DistanceTo(at.cast<double>()));
    const float swell = std::sin(0.31F * at.x() + phase) * std::sin(0.23F * at.y()) +
                        std::sin(0.83F * at.x() + 1.1F * at.y()) / 2;
    return Vector3f(at.x(), at.y(),
                    std::clamp((away_m - 10) / 5, 0.F, 1.F) * (0.2F + 0.15F * swell) - 0.02F);
  };
  Eigen::AlignedBox2d bounds;
  for (double at = 0; at < lap.length_m(); at += 5) {
    bounds.extend(lap.At(at).translation().head<2>());
  }
  const Eigen::Array2i low = ((bounds.min().array() - kReachM) / kTileM).cast<int>();
  const Eigen::Array2i high = ((bounds.max().array() + kReachM) / kTileM).cast<int>();
  for (int i = low.x(); i < high.x(); ++i) {
    for (int j = low.y(); j < high.y(); ++j) {
      if (lap.DistanceTo(Eigen::Vector2d(i, j) * kTileM) > kReachM) continue;
      mesh.AddQuad({corner(i, j), corner(i + 1, j), corner(i + 1, j + 1), corner(i, j + 1)}, grass);
    }
  }
}

}  // namespace

World BuildTown(const Lap& lap, int moving_cars, double speed_mps, uint64_t seed) {
  World world;
  Random random(seed);
  LayGrass(lap, random, world.fixed);
  Side(lap, 1, random, world.fixed).Build();
  Side(lap, -1, random, world.fixed).Build();
  const double own_lane_mps = speed_mps * random.Uniform(0.85F, 1.15F);
  for (int car = 0; car < moving_cars; ++car) {
    Mover& mover = world.movers.emplace_back();
    AddVehicle(mover.mesh, Mesh::Place::Identity(), Kind::kMovingCar, random);
    const double start_m = lap.length_m() * (car + random.Uniform(0, 0.5F)) / moving_cars;
    const bool oncoming = car % 2 == 1;
    mover.world_from_mover = [=](double time_s) {
      if (!oncoming) return lap.At(start_m + own_lane_mps * time_s, -kLaneM);
      return lap.At(start_m - speed_mps * time_s, kLaneM) *
             Eigen::AngleAxisd(std::numbers::pi, Eigen::Vector3d::UnitZ());
    };
  }
  return world;
}

}  // namespace cairn
