#pragma once

#include <deque>
#include <future>

#include "training/dataset.h"
#include "training/torch_input.h"
#include "training/trainer.h"

namespace cairn {

// The augmented scans of one step.
struct Batch {
  TorchInput input;
  // Per voxel, as the losses take them. Undefined if no scan had a point.
  torch::Tensor sets;
  torch::Tensor masses;
};

// Draws the batches of the coming steps on other threads, because a GPU is faster than many cores.
class Batches {
 public:
  Batches(const Dataset& dataset, TrainingOptions options, torch::Device device, int ahead)
      : dataset_(dataset), options_(std::move(options)), device_(device), ahead_(ahead) {}

  // It follows from the seed and the step alone.
  Batch Take(int step);

 private:
  Batch Draw(int step) const;

  const Dataset& dataset_;
  TrainingOptions options_;
  torch::Device device_;
  int ahead_;
  int next_step_ = 0;  // That of the first coming one.
  std::deque<std::future<Batch>> coming_;
};

}  // namespace cairn
