#pragma once

#include <vector>

#include "camera/depth_network.h"
#include "training/optimizer.h"
#include "util/random.h"

namespace cairn {

struct DepthTraining {
  int steps = 4000;
  int first_steps = 1000;  // Of those: for the feature pyramid alone, on half of the views.
  double learning_rate = 0.015;
  // Batch normalisation of the code's mean keeps the KL term from vanishing (Zhu and others, 2020).
  bool normalizes_code = true;
  uint64_t seed = 1;
};

// The views of one folder, and how often it is drawn from.
struct DepthSource {
  // Keeps at most so many of the images that have scans, at the size that training needs.
  static DepthSource Read(const Path& folder, size_t most);

  std::vector<DepthView> views;
  float share = 1;
};

class DepthTrainer {
 public:
  // `sources` must outlive this object.
  DepthTrainer(const std::vector<DepthSource>& sources, DepthNetwork start,
               const DepthTraining& options);

  struct Losses {
    float single_view = 0;  // The mean of |error| / depth with a zero code.
    float kl = 0;           // In nats. Zero in the first stage.
  };
  Losses Step();

  const DepthNetwork& network() const { return network_; }

 private:
  DepthView Draw(Random& random) const;

  const std::vector<DepthSource>& sources_;
  DepthTraining options_;
  DepthNetwork network_;
  Optimizer optimizer_;
  int step_ = 0;
};

}  // namespace cairn
