#include "training/trainer.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <fmt/format.h>
#include <tbb/info.h>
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
#include "training/batches.h"
#include "training/losses.h"
#include "training/optimizer.h"
#include "training/torch_network.h"

// If the system's BLAS is OpenBLAS, it has threads of its own, which LibTorch doesn't limit.
extern "C" [[gnu::weak]] void openblas_set_num_threads(int threads);

namespace cairn {
namespace {

torch::Device ChooseDevice(const std::string& name) {
  if (name == "cuda" && !torch::cuda::is_available()) {
    throw Error("--device is cuda, but this LibTorch has no CUDA or sees no GPU");
  }
  return name != "cpu" && torch::cuda::is_available() ? torch::kCUDA : torch::kCPU;
}

}  // namespace

struct Trainer::State {
  State(const Model& start, torch::Device device)
      : network(start, device), optimizer(network.weights()) {}

  // What a checkpoint holds, after its header.
  std::vector<torch::Tensor> Tensors() const {
    std::vector<torch::Tensor> tensors = network.weights();
    tensors.insert(tensors.end(), optimizer.momenta().begin(), optimizer.momenta().end());
    return tensors;
  }

  TorchNetwork network;
  std::optional<TorchNetwork> teacher;
  std::optional<Batches> batches;
  Optimizer optimizer;
  torch::Tensor class_weights;
};

Trainer::Trainer(const Dataset& dataset, const Model& start, const TrainingOptions& options,
                 const std::optional<Model>& teacher)
    : options_(options), state_(std::make_unique<State>(start, ChooseDevice(options.device))) {
  const torch::Device device = state_->network.device();
  if (teacher) {
    if (NamesOf(teacher->classes.classes()) != NamesOf(start.classes.classes())) {
      throw Error("the teacher has other classes than the model to train");
    }
    state_->teacher.emplace(*teacher, device);
  }
  const int threads = options.threads > 0 ? options.threads : tbb::info::default_concurrency();
  at::set_num_threads(is_on_gpu() ? 1 : threads);
  if (openblas_set_num_threads != nullptr) openblas_set_num_threads(threads);
  at::globalContext().setAllowTF32CuBLAS(true);
  state_->batches.emplace(dataset, options, device, threads - 1);
  const torch::Tensor shares =
      torch::tensor(dataset.TargetShares()).narrow(0, 0, std::ssize(start.classes.classes()));
  state_->class_weights = (shares + 0.02).pow(-0.25).to(device);
}

Trainer::~Trainer() = default;

bool Trainer::is_on_gpu() const { return state_->network.device().is_cuda(); }

float Trainer::Step() {
  const Batch batch = state_->batches->Take(step_);
  const double rate = options_.learning_rate * ShareOfRate(step_++, options_.steps);
  if (!batch.sets.defined()) return 0;
  const torch::Tensor scores = state_->network.Forward(batch.input);
  torch::Tensor loss = SegmentationLoss(scores, batch.sets, batch.masses, state_->class_weights);
  if (state_->teacher) {
    const auto taught = [&] {
      const torch::NoGradGuard no_gradients;
      return state_->teacher->Forward(batch.input);
    };
    loss = loss + DistillationLoss(scores, taught(), batch.masses, state_->class_weights);
  }
  const auto value = loss.item<float>();
  if (!std::isfinite(value)) {
    throw Error(fmt::format("training diverged at step {}; lower --learning-rate", step_));
  }
  loss.backward();
  state_->optimizer.Step(rate);
  return value;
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
