#include "semantics/classes.h"

#include <fmt/format.h>

#include <utility>

#include "cairn/error.h"

namespace cairn {

ClassSet::ClassSet(std::vector<SemanticClass> classes) : classes_(std::move(classes)) {
  if (classes_.empty() || classes_.size() > kMaxClasses) {
    throw Error(fmt::format("has {} classes; it needs 1 to {}", classes_.size(), kMaxClasses));
  }
  for (size_t label = 0; label < classes_.size(); ++label) {
    const SemanticClass& entry = classes_[label];
    if (entry.ids.empty()) throw Error(fmt::format("class '{}' has no ids", entry.name));
    for (const uint16_t id : entry.ids) {
      if (LabelOf(id) != kAnyClass) throw Error(fmt::format("id {} is listed twice", id));
      if (id >= label_of_.size()) label_of_.resize(id + 1, kAnyClass);
      label_of_[id] = label;
    }
  }
}

ClassSet ClassSet::Default() {
  return ClassSet({
      {"man-made terrain", Role::kGround, {40, 44, 48, 49, 60}},
      {"natural terrain", Role::kGround, {72}},
      {"vegetation", Role::kStructure, {70}},
      {"trunk", Role::kStructure, {71}},
      {"building", Role::kStructure, {50}},
      {"fence", Role::kStructure, {51}},
      {"pole and sign", Role::kStructure, {80, 81}},
      {"vehicle", Role::kMovable, {10, 11, 13, 15, 16, 18, 20, 252, 256, 257, 258, 259}},
      {"person", Role::kIgnored, {30, 31, 32, 253, 254, 255}},
  });
}

void ClassSet::LabelVoxels(const Scan& scan, VoxelCloud& cloud) const {
  if (scan.labels.size() != scan.points.size()) throw Error("the scan has no labels");
  for (size_t voxel = 0; voxel < cloud.size(); ++voxel) {
    Label leader = kAnyClass;
    int lead = 0;
    cloud.ForEachPoint(voxel,
                       [&](size_t point) { Vote(LabelOf(scan.labels[point]), 1, leader, lead); });
    cloud.labels[voxel] = leader;
  }
}

std::vector<uint16_t> ClassSet::PointIds(const Scan& scan, const VoxelCloud& cloud) const {
  std::vector<uint16_t> ids(scan.points.size(), 0);
  for (size_t voxel = 0; voxel < cloud.size(); ++voxel) {
    cloud.ForEachPoint(voxel, [&, id = IdOf(cloud.labels[voxel])](size_t i) { ids[i] = id; });
  }
  return ids;
}

std::vector<std::pair<uint16_t, std::string>> NamesOf(std::span<const SemanticClass> classes) {
  std::vector<std::pair<uint16_t, std::string>> names;
  for (const SemanticClass& entry : classes) names.emplace_back(entry.ids.front(), entry.name);
  return names;
}

Scan ScanOf(std::span<const ScanPoint> points, const ClassSet& classes) {
  Scan scan;
  for (const ScanPoint& point : points) {
    scan.points.push_back(point.position);
    scan.intensities.push_back(point.intensity);
    scan.labels.push_back(classes.IdOf(point.label));
  }
  return scan;
}

uint32_t ColourOf(uint16_t id) {
  switch (id) {
    case 0:
      return 0x8A8F98;  // unlabelled
    case 10:
      return 0x3D7FE0;  // vehicle
    case 30:
      return 0xE0453D;  // person
    case 40:
      return 0x6B5B7B;  // road
    case 48:
      return 0xB58FB8;  // pavement
    case 50:
      return 0xE8A13A;  // building
    case 51:
      return 0xC2622E;  // fence
    case 70:
      return 0x3F9E4D;  // vegetation
    case 71:
      return 0x7A4B22;  // trunk
    case 72:
      return 0xA9CF6E;  // terrain
    case 80:
      return 0xF2DE4A;  // pole
    default:
      return (id * 0x9E3779B1U >> 8) | 0x404040;
  }
}

}  // namespace cairn
