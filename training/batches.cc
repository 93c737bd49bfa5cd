#include "training/batches.h"

#include <cmath>

#include "training/augmentation.h"

namespace cairn {

Batch Batches::Take(int step) {
  if (step != next_step_) coming_.clear();
  while (std::ssize(coming_) <= ahead_) {
    coming_.push_back(std::async(ahead_ > 0 ? std::launch::async : std::launch::deferred,
                                 &Batches::Draw, this, step + static_cast<int>(coming_.size())));
  }
  std::future<Batch> first = std::move(coming_.front());
  coming_.pop_front();
  next_step_ = step + 1;
  return first.get();
}

Batch Batches::Draw(int step) const {
  constexpr size_t kVoxels = 24000;
  constexpr int kMostScans = 8;
  Random random(options_.seed, step + 1);
  VoxelCloud cloud;
  std::vector<NetworkInput> inputs;
  std::vector<int64_t> sets;
  std::vector<float> masses;
  for (int draw = 0; draw < kMostScans * options_.batch && sets.size() < kVoxels * options_.batch;
       ++draw) {
    const Scan scan = DrawAugmented(dataset_, options_.boldness, random);
    cloud.Assign(scan);
    if (cloud.size() == 0) continue;
    dataset_.targets().all().LabelVoxels(scan, cloud);
    inputs.emplace_back().Assign(cloud);
    for (size_t i = 0; i < cloud.size(); ++i) {
      const Label label = cloud.labels[i];
      sets.push_back(label == kAnyClass ? 0 : dataset_.targets().members()[label]);
      // Between counting voxels, which the map does, and counting points, which scores do.
      masses.push_back(std::sqrt(cloud.shapes[i].count));
    }
  }
  if (inputs.empty()) return {};
  return {TorchInput(inputs, device_), JoinOn(device_, {TensorView(sets)}),
          JoinOn(device_, {TensorView(masses)})};
}

}  // namespace cairn
