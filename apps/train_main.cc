#include <fmt/format.h>
#include <tbb/global_control.h>
#include <tbb/info.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <optional>

#include "apps/arguments.h"
#include "apps/console.h"
#include "io/model_files.h"
#include "io/sequence.h"
#include "training/initial_model.h"
#include "training/place_views.h"
#include "training/semantic3d.h"
#include "training/trainer.h"

namespace cairn {
namespace {

struct Arguments {
  std::vector<std::string> data;
  std::vector<float> shares;
  std::string out;
  std::vector<std::string> held_out = {"08"};
  std::string class_map;
  std::string sets;
  std::string start;
  std::string taught_by;
  bool teacher = false;
  bool fine_tune = false;
  bool netvlad = false;
  bool resume = false;
  bool overwrite = false;
  int checkpoint_steps = 1000;
  TrainingOptions training;
};

struct Split {
  Dataset training;
  Dataset validation;
};

std::vector<Sequence> OpenData(const Path& path, const Arguments& arguments) {
  std::vector<Sequence> sequences;
  for (const Path& cloud : FindSemantic3d(path)) {
    if (arguments.class_map.empty()) {
      throw FileError(cloud, "Semantic3D's ids need --classes, such as configs/semantic3d.yaml");
    }
    const Path blocks = Path(arguments.out) / "blocks" / cloud.stem();
    remove_all(blocks);
    CutIntoBlocks(cloud, blocks);
    sequences.emplace_back(blocks, Sequence::Labels::kRead);
  }
  return sequences.empty() ? FindSequences(path) : sequences;
}

Split SplitData(const Arguments& arguments, const ClassSet& classes) {
  const std::vector<float>& shares = arguments.shares;
  if (!shares.empty() && shares.size() != arguments.data.size()) {
    throw Error("--shares needs one number for each DATA");
  }
  Targets targets(classes);
  if (!arguments.sets.empty()) targets.ReadSets(arguments.sets);
  Split split{Dataset(targets), Dataset(targets)};
  for (size_t i = 0; i < arguments.data.size(); ++i) {
    std::vector<Sequence> training;
    for (const Sequence& sequence : OpenData(arguments.data[i], arguments)) {
      const std::string name = NameOf(sequence);
      if (std::count(arguments.held_out.begin(), arguments.held_out.end(), name) > 0) {
        split.validation.Add({sequence});
      } else {
        training.push_back(sequence);
      }
    }
    split.training.Add(training, shares.empty() ? std::nullopt : std::optional(shares[i]));
  }
  if (split.training.empty()) throw FileError(arguments.data.front(), "every sequence is held out");
  return split;
}

Model StartingModel(const Arguments& arguments) {
  if (!arguments.fine_tune && arguments.start.empty()) {
    return InitialModel(ReadClassMap(arguments.class_map), arguments.training.seed,
                        arguments.teacher ? Architecture::kTeacher : Architecture::kPointNet);
  }
  Model start = ReadModel(arguments.start);
  if (arguments.class_map.empty()) return start;
  return AdaptModel(start, ReadClassMap(arguments.class_map), arguments.training.seed);
}

void Train(const Arguments& arguments) {
  KeepFreedBlocksUpTo(32 << 20);
  const int threads = arguments.training.threads;
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism,
                                  threads > 0 ? threads : tbb::info::default_concurrency());
  const Path out = arguments.out;
  const Model start = StartingModel(arguments);
  std::optional<Model> teacher;
  if (!arguments.taught_by.empty()) teacher = ReadModel(arguments.taught_by);
  const std::array<std::string, 4> results = {"model.bin", "blocks", "checkpoint.pt",
                                              "validation.json"};
  OutputArguments{arguments.out, arguments.overwrite || arguments.resume}.Prepare(results);
  const Split data = SplitData(arguments, start.classes);
  Trainer trainer(data.training, start, arguments.training, teacher);
  Say(trainer.is_on_gpu() ? "Training on the GPU" : "Training on the CPU");
  if (arguments.resume) trainer.LoadCheckpoint(out / "checkpoint.pt");

  const int steps = arguments.training.steps;
  Progress progress(steps, "steps");
  std::optional<float> mean_loss;
  while (trainer.step() < steps) {
    const float loss = trainer.Step();
    mean_loss = std::lerp(mean_loss.value_or(loss), loss, 0.01F);
    progress.Show(trainer.step(), fmt::format("loss {:.3f}", *mean_loss));
    if (trainer.step() % arguments.checkpoint_steps != 0 && trainer.step() < steps) continue;
    WriteFile(out / "model.bin", trainer.model().Serialize());
    trainer.SaveCheckpoint(out / "checkpoint.pt");
    std::string line = fmt::format("step {}: loss {:.3f}", trainer.step(), *mean_loss);
    if (!data.validation.empty()) {
      const nlohmann::ordered_json figures = Validate(trainer.model(), data.validation);
      WriteFile(out / "validation.json", figures.dump(2) + '\n');
      for (const auto& [name, entry] : figures.items()) {
        line += fmt::format(", mIoU {} {:.3f}", name, entry["miou"].get<double>());
      }
    }
    Say(line);
  }
  Say(fmt::format("Use the model with --set model={}", (out / "model.bin").string()));
}

void TrainPlaces(const Arguments& arguments) {
  constexpr size_t kMostViews = 6000;  // Of about 200 kB each.
  const Model model = ReadModel(arguments.start);
  const std::array<std::string, 1> results = {"netvlad.bin"};
  OutputArguments{arguments.out, arguments.overwrite}.Prepare(results);
  std::vector<TrainingView> views;
  for (const std::string& input : arguments.data) {
    AddTrainingViews(*Recording::Open(input), model, kMostViews / arguments.data.size(),
                     arguments.training.seed, views);
    Say(fmt::format("{} views, with {}", views.size(), input));
  }
  NetVladTrainer trainer(views, model, arguments.training.seed);
  const int steps = arguments.training.steps;
  Progress progress(steps, "steps");
  float loss = 0;
  for (int step = 0; step < steps; ++step) {
    const double rate = arguments.training.learning_rate * (steps - step) / steps;
    loss =
        std::lerp(loss, trainer.Step(static_cast<float>(rate)), 1.F / std::min(step + 1.F, 100.F));
    progress.Show(step + 1, fmt::format("loss {:.3f}", loss));
  }
  const Path file = Path(arguments.out) / results.front();
  WriteFile(file, trainer.Finish().Serialize());
  Say(fmt::format("Loss {:.3f}. Use it with --set places.method=netvlad --set places.weights={}",
                  loss, file.string()));
}

void Declare(CLI::App& app) {
  const auto shared = std::make_shared<Arguments>();
  Arguments& arguments = *shared;
  TrainingOptions& training = arguments.training;
  app.name("cairn train")
      ->description(
          "Train PointNet++ on labelled scans.\n\n  cairn train semantickitti --out mine\n"
          "  cairn train --depth --help\n");
  app.option_defaults()->always_capture_default();
  app.add_option("DATA", arguments.data,
                 "Labelled sequences, Semantic3D clouds, or folders of them")
      ->required();
  app.add_option("--out", arguments.out, "Folder for the model and its checkpoint")->required();
  app.add_option("--shares", arguments.shares, "How often each DATA is drawn from, such as 3,1")
      ->delimiter(',')
      ->check(CLI::Range(1e-6, 1e6));
  app.add_option("--hold-out", arguments.held_out, "Names of sequences to validate on, not train");
  app.add_option("--classes", arguments.class_map, "Class map in YAML");
  app.add_option("--sets", arguments.sets, "YAML file of the ids that stand for several classes");
  auto* tune = app.add_flag("--fine-tune", arguments.fine_tune, "Start from the built-in model");
  app.add_option("--from", arguments.start, "Start from this model file")->excludes(tune);
  app.add_flag("--teacher", arguments.teacher,
               "Start a large network, for PointNet++ to learn from")
      ->excludes("--fine-tune", "--from");
  app.add_option("--taught-by", arguments.taught_by,
                 "Also learn what this model makes of each scan");
  app.add_option("--batch", training.batch, "A step takes this many times 24,000 voxels")
      ->check(CLI::Range(1, 64));
  app.add_option("--steps", training.steps, "Steps in all")->check(CLI::Range(1, 100000000));
  app.add_option("--learning-rate", training.learning_rate, "At its peak")
      ->check(CLI::Range(1e-6, 1.0));
  app.add_option("--boldness", training.boldness, "Share of scans with the strongest augmentation")
      ->check(CLI::Range(0.0, 1.0));
  app.add_option("--seed", training.seed, "For the first weights and the augmentation");
  app.add_option("--checkpoint-every", arguments.checkpoint_steps, "Steps between checkpoints")
      ->check(CLI::Range(1, 100000000));
  app.add_option("--device", training.device, "auto takes CUDA where LibTorch has it")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}));
  app.add_option("--threads", training.threads, "0 uses every core")->check(CLI::Range(0, 1024));
  app.add_flag("--resume", arguments.resume, "Go on from the checkpoint in --out");
  app.add_flag("--overwrite", arguments.overwrite, "Replace an earlier result in --out");
  app.add_flag("--netvlad", arguments.netvlad,
               "Train the place descriptor instead, on recordings that need no labels or poses")
      ->excludes("--resume", "--shares", "--classes", "--sets", "--teacher", "--taught-by");
  app.callback([shared] { (shared->netvlad ? TrainPlaces : Train)(*shared); });
}

}  // namespace
}  // namespace cairn

int main(int argc, char** argv) { return cairn::RunProgram(argc, argv, cairn::Declare); }
