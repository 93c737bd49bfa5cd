#include "maps/object_finder.h"

#include <numbers>

namespace cairn {
namespace {

VoxelKey SquareMetreOf(const Eigen::Vector3f& position) {
  return PackVoxel(VoxelOf({position.x(), position.y(), 0}, 1));
}

}  // namespace

ObjectFinder::ObjectFinder(const ClassSet& classes, Eigen::Vector3d origin)
    : origin_(std::move(origin)) {
  for (const auto& [id, part] :
       {std::pair{70, Part::kCrown}, {71, Part::kTrunk}, {80, Part::kPole}, {81, Part::kPole}}) {
    parts_[classes.LabelOf(id)] = part;
  }
  for (size_t label = 0; label < classes.size(); ++label) {
    if (classes.Is(label, Role::kMovable)) parts_[label] = Part::kVehicle;
  }
  if (classes.LabelOf(70) == classes.LabelOf(71)) parts_[classes.LabelOf(70)] = Part::kCrown;
  parts_[kAnyClass] = Part::kNone;
}

void ObjectFinder::Add(const Eigen::Vector3d& position, Label label) {
  const Part part = parts_[label];
  if (part == Part::kNone) return;
  const Eigen::Vector3f near = (position - origin_).cast<float>();
  if (part == Part::kCrown) {
    Eigen::Vector3f& top = canopy_.try_emplace(SquareMetreOf(near), near).first.value();
    if (near.z() > top.z()) top = near;
  } else if (taken_.Insert(VoxelOf(near, 1 / kVoxelM))) {
    (part == Part::kVehicle ? vehicles_ : stems_).push_back({near, part == Part::kTrunk});
  }
}

void ObjectFinder::Forget(const std::function<bool(const Eigen::Vector3d&)>& is_done) {
  const auto goes = [&](const Eigen::Vector3f& at) { return is_done(at.cast<double>() + origin_); };
  taken_.Clear();
  for (std::vector<ObjectPoint>* points : {&stems_, &vehicles_}) {
    std::erase_if(*points, [&](const ObjectPoint& point) { return goes(point.position); });
    for (const ObjectPoint& point : *points) taken_.Insert(VoxelOf(point.position, 1 / kVoxelM));
  }
  for (auto top = canopy_.begin(); top != canopy_.end();)
    top = goes(top->second) ? canopy_.erase(top) : std::next(top);
}

// The crown reaches as far as foliage above the trunk lies on most sides.
void ObjectFinder::AddCrown(MapObject& tree) const {
  constexpr int kSides = 12;
  constexpr int kWidestM = 8;
  const double foot_m = tree.centre.z() - tree.size.z() / 2;
  const double fork_m = foot_m + tree.size.z();
  for (int radius_m = 1; radius_m <= kWidestM; ++radius_m) {
    int covered = 0;
    for (int side = 0; side < kSides; ++side) {
      const Eigen::AngleAxisd rotation(2 * std::numbers::pi * side / kSides,
                                       Eigen::Vector3d::UnitZ());
      const Eigen::Vector3d at = tree.centre + rotation * Eigen::Vector3d(radius_m, 0, 0);
      const auto top = canopy_.find(SquareMetreOf(at.cast<float>()));
      if (top == canopy_.end() || top->second.z() < fork_m) continue;
      ++covered;
      if (radius_m <= 2) tree.size.z() = std::max(tree.size.z(), top->second.z() - foot_m);
    }
    if (2 * covered <= kSides) break;
    tree.size.head<2>().setConstant(2 * radius_m);
  }
  tree.centre.z() = foot_m + tree.size.z() / 2;
}

std::vector<FoundObject> ObjectFinder::Find() const {
  std::vector<FoundObject> all = FindStems(stems_);
  for (FoundObject& vehicle : FindVehicles(vehicles_)) all.push_back(std::move(vehicle));
  for (auto& [object, points] : all) {
    if (object.kind == "tree") AddCrown(object);
    object.centre += origin_;
    object.points = points.size();
    for (Eigen::Vector3d& point : points) point += origin_;
  }
  return all;
}

}  // namespace cairn
