#pragma once

#include "sim/mesh.h"

namespace cairn {

// The things that stand in a town, each drawn at random. A vehicle faces along x.
using Prop = void (*)(Mesh& mesh, const Mesh::Place& place, Random& random);

void AddTree(Mesh& mesh, const Mesh::Place& place, Random& random);
void AddBush(Mesh& mesh, const Mesh::Place& place, Random& random);
void AddPole(Mesh& mesh, const Mesh::Place& place, Random& random);
void AddPerson(Mesh& mesh, const Mesh::Place& place, Random& random);
void AddParkedCar(Mesh& mesh, const Mesh::Place& place, Random& random);

// Less regular ones, for training.
void AddWildTree(Mesh& mesh, const Mesh::Place& place, Random& random);
void AddShrub(Mesh& mesh, const Mesh::Place& place, Random& random);
void AddRoundCar(Mesh& mesh, const Mesh::Place& place, Random& random);
void AddHedge(Mesh& mesh, const Mesh::Place& place, const Eigen::Vector3f& size, float reflectance,
              Random& random);

void AddVehicle(Mesh& mesh, const Mesh::Place& place, Kind kind, Random& random);
void AddBuilding(Mesh& mesh, const Mesh::Place& place, const Eigen::Vector3f& size, Random& random);

// What bounds a garden. It is drawn once and built piece by piece.
struct Border {
  enum class Style { kWall, kPickets, kHedge };

  Style style = Style::kWall;
  float height_m = 1;
  float reflectance = 0.3F;
};

Border DrawBorder(Random& random);
void AddBorder(Mesh& mesh, const Eigen::Vector3f& from, const Eigen::Vector3f& to,
               const Border& border, Random& random);

}  // namespace cairn
