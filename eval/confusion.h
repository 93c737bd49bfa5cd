#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <span>

#include "semantics/classes.h"

namespace cairn {

// Scores labels point by point. Points whose true class is ignored or unknown don't count.
class Confusion {
 public:
  explicit Confusion(ClassSet classes);

  // Both hold ids, as label files do.
  void Add(std::span<const uint16_t> truth, std::span<const uint16_t> predicted);

  double IoU(Label label) const;
  double MeanIoU() const;

  // miou, accuracy, and each scored class's IoU under its name.
  nlohmann::ordered_json Figures() const;

 private:
  bool IsScored(Label label) const {
    return label < classes_.size() && !classes_.Is(label, Role::kIgnored);
  }

  ClassSet classes_;
  Eigen::MatrixXd counts_;  // True class by predicted class, with a last column for all others.
};

}  // namespace cairn
