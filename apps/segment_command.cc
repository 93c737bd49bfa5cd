#include <fmt/format.h>

#include <mutex>

#include "apps/arguments.h"
#include "apps/commands.h"
#include "apps/console.h"
#include "cairn/segmenter.h"
#include "io/sequence.h"
#include "slam/ordered_stages.h"
#include "training/label_agreement.h"

namespace cairn {
namespace {

struct SegmentArguments {
  InputArguments input;
  OutputArguments output;
  bool agree = false;
};

void Segment(const SegmentArguments& arguments) {
  Options options = arguments.input.ReadOptions();
  options.semantics = Semantics::kNetwork;
  const std::unique_ptr<Recording> recording = arguments.input.Open(options);
  const Segmenter segmenter(options);
  std::vector<std::string> names;
  names.reserve(recording->size());
  for (size_t i = 0; i < recording->size(); ++i) names.push_back(recording->Name(i) + ".label");
  arguments.output.Prepare(names);

  const Path folder = arguments.output.folder;
  const auto read = [&](size_t i, Scan& scan) { ReadOrReport(*recording, i, scan); };
  Progress progress(recording->size(), "scans");
  std::mutex progress_mutex;
  size_t done = 0;
  const auto write = [&](size_t i, std::span<const uint16_t> ids) {
    WriteLabels(folder / names[i], ids);
    const std::lock_guard lock(progress_mutex);
    progress.Show(++done);
  };
  if (arguments.agree) {
    LabelByAgreement(recording->size(), read, options, write);
  } else {
    MakeArena(options.threads).execute([&] {
      RunStages(recording->size(), recording->size(), AnyOrder([&](size_t i) {
                  Scan scan;
                  read(i, scan);
                  write(i, segmenter.Segment(scan).ids);
                }));
    });
  }
  Say(fmt::format("The labels of {} scans are in {}", recording->size(), folder.string()));
}

}  // namespace

void AddSegmentCommand(CLI::App& app) {
  AddCommand(
      app, "segment", "Write a SemanticKITTI .label file for each scan",
      "cairn segment kitti/sequences/08 --out labels",
      [](CLI::App& command, SegmentArguments& arguments) {
        arguments.input.AddTo(command);
        arguments.output.AddTo(command);
        command.add_flag("--agree", arguments.agree,
                         "For self-training: only labels on which neighbouring scans agree");
      },
      Segment);
}

}  // namespace cairn
