#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cairn/scan.h"
#include "ndt/downsampled_scan.h"

namespace cairn {

// How the pipeline treats a class.
enum class Role : uint8_t {
  kGround,     // Looks the same everywhere.
  kStructure,  // Stands on the ground and stays there.
  kMovable,    // Mapped, but may be on the move.
  kIgnored,    // Left out of registration and the map.
};

struct SemanticClass {
  std::string name;
  Role role = Role::kStructure;
  std::vector<uint16_t> ids;  // What label files call it. Cairn writes the first.

  bool operator==(const SemanticClass&) const = default;
};

// The classes that a Label indexes.
class ClassSet {
 public:
  static constexpr size_t kMaxClasses = 32;

  // Throws if there are no classes or too many, or if a class lacks ids or shares one.
  explicit ClassSet(std::vector<SemanticClass> classes);

  // Eight static classes over SemanticKITTI's ids, and people.
  static ClassSet Default();

  size_t size() const { return classes_.size(); }
  const std::vector<SemanticClass>& classes() const { return classes_; }
  const SemanticClass& operator[](Label label) const { return classes_[label]; }

  // kAnyClass for an id that no class has.
  Label LabelOf(uint16_t id) const { return id < label_of_.size() ? label_of_[id] : kAnyClass; }
  // Zero, which means unlabelled, for anything but a class.
  uint16_t IdOf(Label label) const { return label < size() ? classes_[label].ids.front() : 0; }
  bool Is(Label label, Role role) const { return label < size() && classes_[label].role == role; }

  // Gives each voxel the class that most of its points have in `scan.labels`.
  void LabelVoxels(const Scan& scan, VoxelCloud& cloud) const;

  // The other way: an id for each of the scan's points, zero for those that the cloud dropped.
  std::vector<uint16_t> PointIds(const Scan& scan, const VoxelCloud& cloud) const;

 private:
  std::vector<SemanticClass> classes_;
  std::vector<Label> label_of_;
};

// The id and name of each.
std::vector<std::pair<uint16_t, std::string>> NamesOf(std::span<const SemanticClass> classes);

// The points, with their classes' ids.
Scan ScanOf(std::span<const ScanPoint> points, const ClassSet& classes);

// How a class id is drawn, as 0xRRGGBB.
uint32_t ColourOf(uint16_t id);

}  // namespace cairn
