#pragma once

#include <tsl/robin_map.h>

#include <functional>
#include <vector>

#include "cairn/map.h"
#include "geometry/block_grid.h"
#include "semantics/classes.h"

namespace cairn {

// A point of an object, relative to its finder's origin.
struct ObjectPoint {
  Eigen::Vector3f position;
  bool is_trunk = false;
};

struct FoundObject {
  MapObject object;
  std::vector<Eigen::Vector3d> points;
};

// Upright runs of points: poles, signs, and trees without their crowns.
std::vector<FoundObject> FindStems(std::span<const ObjectPoint> points);
std::vector<FoundObject> FindVehicles(std::span<const ObjectPoint> points);

// Groups a map's points into objects. It keeps only those of the objects' classes, which are those
// with SemanticKITTI's ids of poles, signs and trunks, and the movable ones.
class ObjectFinder {
 public:
  static constexpr float kVoxelM = 0.2F;

  // The points should lie within some tens of kilometres of `origin`.
  ObjectFinder(const ClassSet& classes, Eigen::Vector3d origin);

  void Add(const Eigen::Vector3d& position, Label label);
  std::vector<FoundObject> Find() const;

  size_t size() const { return stems_.size() + vehicles_.size() + canopy_.size(); }
  void Forget(const std::function<bool(const Eigen::Vector3d&)>& is_done);

 private:
  enum class Part : uint8_t { kNone, kPole, kTrunk, kVehicle, kCrown };

  void AddCrown(MapObject& tree) const;

  std::array<Part, 256> parts_{};  // By label.
  Eigen::Vector3d origin_;
  VoxelSet taken_;
  std::vector<ObjectPoint> stems_;
  std::vector<ObjectPoint> vehicles_;
  tsl::robin_map<VoxelKey, Eigen::Vector3f, VoxelKeyHash> canopy_;  // Each square metre's top.
};

}  // namespace cairn
