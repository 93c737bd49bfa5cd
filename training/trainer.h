#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "semantics/model.h"
#include "training/dataset.h"

namespace cairn {

struct TrainingOptions {
  int steps = 12000;
  int batch = 1;  // A step takes about this many times 24,000 voxels.
  double learning_rate = 0.01;
  float boldness = 1;  // Of the augmentation. Less suits the end of a training.
  uint64_t seed = 1;
  int threads = 0;              // Zero uses every core.
  std::string device = "auto";  // cpu, cuda, or auto for CUDA where LibTorch has it.
};

// Trains step by step. A step's scans follow from the seed and its number alone, so a run that is
// resumed ends as one that never stopped.
class Trainer {
 public:
  // With a teacher, it also learns what that makes of each scan. They must have the same classes.
  Trainer(const Dataset& dataset, const Model& start, const TrainingOptions& options,
          const std::optional<Model>& teacher = {});
  ~Trainer();

  int step() const { return step_; }
  bool is_on_gpu() const;

  // Returns the step's loss.
  float Step();

  Model model() const;

  void SaveCheckpoint(const Path& path) const;
  // Throws if the checkpoint is of a run with other classes or options.
  void LoadCheckpoint(const Path& path);

 private:
  struct State;

  TrainingOptions options_;
  std::unique_ptr<State> state_;
  int step_ = 0;
};

// IoU figures on the scans as they are, without intensity, and with a quarter of the beams.
nlohmann::ordered_json Validate(const Model& model, const Dataset& dataset);

}  // namespace cairn
