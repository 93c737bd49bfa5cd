#include <fmt/core.h>

#include "apps/arguments.h"
#include "apps/commands.h"
#include "apps/console.h"
#include "cairn/segmenter.h"
#include "slam/ordered_stages.h"

namespace cairn {
namespace {

struct Arguments {
  InputArguments input;
  OutputArguments output;
};

void Segment(const Arguments& arguments) {
  Options options = arguments.input.ReadOptions();
  options.semantics = Semantics::kNetwork;
  const Sequence sequence = arguments.input.Open(options);
  const Segmenter segmenter(options.model);
  std::vector<std::string> names;
  for (size_t i = 0; i < sequence.size(); ++i) names.push_back(sequence.file(i).stem() += ".label");
  arguments.output.Prepare(names);

  const Path folder = arguments.output.folder;
  Progress progress(sequence.size(), "scans");
  const auto segment = [&](size_t i) {
    Scan scan;
    ReadOrReport(sequence, i, scan);
    WriteLabels(folder / names[i], segmenter.Segment(scan).ids);
  };
  tbb::task_arena arena = MakeArena(options.threads);
  arena.execute([&] {
    RunOrderedStages(sequence.size(), size_t{2} * arena.max_concurrency(), segment,
                     [&](size_t i) { progress.Show(i + 1); });
  });
  Say(fmt::format("The labels of {} scans are in {}", sequence.size(), folder.string()));
}

}  // namespace

void AddSegmentCommand(CLI::App& app) {
  AddCommand(
      app, "segment", "Write a SemanticKITTI .label file for each scan",
      "cairn segment kitti/sequences/08 --out labels",
      [](CLI::App& command, Arguments& arguments) {
        arguments.input.AddTo(command);
        arguments.output.AddTo(command);
      },
      Segment);
}

}  // namespace cairn
