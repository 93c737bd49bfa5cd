#include "training/trainer.h"

#include <ATen/Parallel.h>
#include <fmt/format.h>
#include <torch/cuda.h>
#include <torch/serialize.h>
#include <torch/utils.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "eval/confusion.h"
#include "semantics/network.h"
#include "training/augmentation.h"
#include "training/losses.h"
#include "training/optimizer.h"
#include "training/torch_network.h"

namespace cairn {
namespace {

constexpr size_t kVoxelsPerStep = 24000;
constexpr int kMaxScansPerStep = 8;

torch::Device ChooseDevice(const std::string& name) {
  if (name == "cuda" && !torch::cuda::is_available()) {
    throw Error("--device is cuda, but this LibTorch has no CUDA or sees no GPU");
  }
  return name != "cpu" && torch::cuda::is_available() ? torch::kCUDA : torch::kCPU;
}

}  // namespace

struct Trainer::State {
  State(const Model& start, torch::Device on)
      : device(on), network(start, on), optimizer(network.weights()) {}

  // What a checkpoint holds, after its header.
  std::vector<torch::Tensor> Tensors() const {
    std::vector<torch::Tensor> tensors = network.weights();
    tensors.insert(tensors.end(), optimizer.momenta().begin(), optimizer.momenta().end());
    return tensors;
  }

  torch::Device device;
  TorchNetwork network;
  Optimizer optimizer;
  torch::Tensor class_weights;
};

Trainer::Trainer(const Dataset& dataset, const Model& start, const TrainingOptions& options)
    : dataset_(dataset),
      options_(options),
      state_(std::make_unique<State>(start, ChooseDevice(options.device))) {
  if (options.threads > 0) at::set_num_threads(options.threads);
  const torch::Tensor shares =
      torch::tensor(dataset.TargetShares()).narrow(0, 0, std::ssize(start.classes.classes()));
  state_->class_weights = (shares + 0.02).pow(-0.25).to(state_->device);
}

Trainer::~Trainer() = default;

float Trainer::Step() {
  Random random(options_.seed, step_ + 1);
  VoxelCloud cloud;
  std::vector<NetworkInput> inputs(kMaxScansPerStep);  // The backward pass reads them too.
  std::vector<torch::Tensor> scores;
  std::vector<uint32_t> sets;
  std::vector<float> masses;
  for (NetworkInput& input : inputs) {
    if (sets.size() >= kVoxelsPerStep) break;
    const Scan scan = DrawAugmented(dataset_, options_.boldness, random);
    cloud.Assign(scan);
    if (cloud.size() == 0) continue;
    dataset_.targets().all().LabelVoxels(scan, cloud);
    input.Assign(cloud);
    scores.push_back(state_->network.Forward(input));
    for (size_t i = 0; i < cloud.size(); ++i) {
      const bool known = cloud.labels[i] != kAnyClass;
      sets.push_back(known ? dataset_.targets().members()[cloud.labels[i]] : 1);
      // Between counting voxels, which the map does, and counting points, which scores do.
      masses.push_back(known ? std::sqrt(cloud.shapes[i].count) : 0);
    }
  }
  const double rate = options_.learning_rate * ShareOfRate(step_++, options_.steps);
  if (std::none_of(masses.begin(), masses.end(), [](float mass) { return mass > 0; })) return 0;
  const torch::Tensor loss = SegmentationLoss(
      torch::cat(scores), sets, torch::tensor(masses).to(state_->device), state_->class_weights);
  if (!std::isfinite(loss.item<float>())) {
    throw Error(fmt::format("training diverged at step {}; lower --learning-rate", step_));
  }
  loss.backward();
  state_->optimizer.Step(rate);
  return loss.item<float>();
}

Model Trainer::model() const { return state_->network.ToModel(); }

void Trainer::SaveCheckpoint(const Path& path) const {
  std::vector<torch::Tensor> tensors = state_->Tensors();
  tensors.push_back(
      torch::tensor(std::vector<int64_t>{step_, static_cast<int64_t>(options_.seed)}));
  std::ostringstream bytes;
  torch::save(tensors, bytes);
  WriteFile(path, bytes.str());
}

void Trainer::LoadCheckpoint(const Path& path) {
  std::istringstream bytes(ReadFile(path, 4 * Model::kMaxFileBytes));
  std::vector<torch::Tensor> saved;
  try {
    torch::load(saved, bytes, torch::Device(torch::kCPU));
  } catch (const std::exception&) {
    throw FileError(path, "is damaged, or is no checkpoint");
  }
  const std::vector<torch::Tensor> tensors = state_->Tensors();
  const auto same_shape = [](const auto& a, const auto& b) { return a.sizes() == b.sizes(); };
  if (saved.size() != tensors.size() + 1 || saved.back().numel() != 2 ||
      !std::equal(tensors.begin(), tensors.end(), saved.begin(), same_shape)) {
    throw FileError(path, "is a checkpoint for other classes or another network");
  }
  if (const auto seed = static_cast<uint64_t>(saved.back()[1].item<int64_t>());
      seed != options_.seed) {
    throw FileError(path, fmt::format("was made with --seed {}", seed));
  }
  const torch::NoGradGuard no_gradients;
  for (size_t i = 0; i < tensors.size(); ++i) tensors[i].copy_(saved[i]);
  step_ = saved.back()[0].item<int>();
}

nlohmann::ordered_json Validate(const Model& model, const Dataset& dataset) {
  const Network network(model);
  Network::Workspace workspace;
  VoxelCloud cloud;
  const auto score = [&](const auto& change) {
    Confusion confusion(model.classes);
    for (const Sequence& sequence : dataset.sequences()) {
      for (size_t i = 0; i < sequence.size(); ++i) {
        Scan scan = sequence.ReadOrThrow(i);
        change(scan);
        cloud.Assign(scan);
        network.Segment(cloud, workspace);
        confusion.Add(scan.labels, model.classes.PointIds(scan, cloud));
      }
    }
    return confusion.Figures();
  };
  return {{"unchanged", score([](Scan&) {})},
          {"no_intensity", score([](Scan& scan) { scan.intensities.clear(); })},
          {"quarter_of_beams", score([](Scan& scan) { DropBeams(scan, 4, 0); })}};
}

}  // namespace cairn
