#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "io/files.h"
#include "semantics/classes.h"

namespace cairn {

// What a label can say of a point in training: that it has one class, or one of a set, as where a
// data set has merged trunks into vegetation. The targets are the classes, and then the sets.
class Targets {
 public:
  explicit Targets(const ClassSet& classes);

  // Adds the sets in a YAML file, as docs/training.md describes it.
  void ReadSets(const Path& path);

  // A set has the role of its first class, and an id that nothing else has.
  const ClassSet& all() const { return all_; }
  // For each target, a bit for each class that it allows.
  const std::vector<uint32_t>& members() const { return members_; }

  // Gives the ids that stand for sets in this sequence those sets' own.
  void Relabel(const std::string& sequence, std::vector<uint16_t>& ids) const;

 private:
  uint16_t IdOfSet(const std::vector<uint16_t>& ids);

  ClassSet classes_;
  ClassSet all_;
  std::vector<uint32_t> members_;
  std::map<std::string, std::map<uint16_t, uint16_t>> set_ids_;  // By sequence and id.
};

}  // namespace cairn
