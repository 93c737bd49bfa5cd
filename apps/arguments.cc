#include "apps/arguments.h"

#include <fmt/core.h>

#include <algorithm>

#include "apps/console.h"
#include "io/config.h"
#include "io/option_table.h"
#include "ndt/voxel_cloud.h"

namespace cairn {

void OutputArguments::AddTo(CLI::App& command) {
  command.add_option("--out", folder, "Folder for the results")->required()->type_name("DIR");
  command.add_flag("--overwrite", overwrite, "Replace an earlier result in --out");
}

void OutputArguments::Prepare(std::span<const std::string> results) const {
  PrepareOutput(folder, results, overwrite);
}

void InputArguments::AddTo(CLI::App& command) {
  command.add_option("INPUT", input, "A KITTI-style folder")->required()->type_name("");
  command.add_option("--scans", scans, "As if the input held only these; END is excluded")
      ->type_name("FIRST:END");
  command.add_option("--threads", threads, "0 uses every core")->type_name("N");
  command.add_option("--config", config, "Options in YAML")->type_name("FILE");
  command.add_option("--set", settings, "One option; `cairn options` lists them")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void InputArguments::AddSemanticsTo(CLI::App& command) {
  command.add_option("--semantics", semantics, "Where classes come from; labels reads labels/")
      ->type_name("network|labels|off");
}

Options InputArguments::ReadOptions() const {
  Options options;
  if (!config.empty()) ApplyConfig(config, options);
  for (const std::string& setting : settings) ApplySetting(setting, options);
  if (!semantics.empty()) SetOption(options, "semantics", semantics);
  if (!threads.empty()) SetOption(options, "threads", threads);
  options.Validate();
  return options;
}

Sequence InputArguments::Open(const Options& options) const {
  const bool labelled = options.semantics == Semantics::kLabels;
  Sequence sequence(input, labelled ? Sequence::Labels::kRead : Sequence::Labels::kIgnore,
                    ScanRange::Parse(scans));
  Scan scan;
  VoxelCloud cloud;
  for (size_t i = 0; i < sequence.size(); ++i) {
    if (sequence.Read(i, scan)) continue;
    cloud.Assign(scan, static_cast<float>(options.sensor.min_range_m),
                 static_cast<float>(options.sensor.max_range_m));
    if (cloud.size() >= kLeastUsableVoxels) return sequence;
  }
  throw FileError(sequence.folder() / "velodyne",
                  "has no usable scan: each is empty, cut short, or has too few points in range");
}

void ReadOrReport(const Sequence& sequence, size_t index, Scan& scan) {
  if (const std::optional<Error> fault = sequence.Read(index, scan)) {
    Say(fmt::format("scan {} is skipped: {}", index, fault->what()));
  }
}

std::vector<Pose> ReferenceIfSound(const Sequence& sequence) {
  try {
    return sequence.ReadReferencePoses();
  } catch (const Error& error) {
    Say(fmt::format("The result is not scored: {}", error.what()));
    return {};
  }
}

}  // namespace cairn
