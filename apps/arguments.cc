#include "apps/arguments.h"

#include <fmt/format.h>

#include <algorithm>

#include "apps/console.h"
#include "cairn/map.h"
#include "io/config.h"
#include "io/number_table.h"
#include "io/option_table.h"
#include "io/pose_files.h"
#include "ndt/voxel_cloud.h"
#include "sensors/scan_shape.h"

namespace cairn {
namespace {

// If it exists, and until the program ends.
void LockOutput(const Path& folder) {
  static FolderLock lock;
  if (!lock.is_held()) lock = FolderLock(folder);
  if (lock.was_taken())
    throw FileError(folder, "is in use by another run; wait for that, or choose another --out");
}

// By scans from all over the recording, before an earlier result is given up for it.
void CheckKind(const Recording& recording, const Path& path, const SensorOptions& sensor) {
  constexpr size_t kSamples = 3;
  Scan scan;
  std::optional<std::string> fault;
  int votes = 0;
  for (size_t i = 0; i < kSamples; ++i) {
    if (recording.Read((2 * i + 1) * recording.size() / (2 * kSamples), scan)) continue;
    const std::optional<std::string> own = ScanShape(scan.points).Fault(sensor.max_range_m);
    votes += own ? 1 : -1;
    if (own) fault = own;
  }
  if (fault && votes > 0) throw FileError(path, *fault);
}

}  // namespace

CLI::App& Introduce(CLI::App& command, const std::string& purpose, const std::string& example) {
  command.description(purpose);
  // The list of commands shows the purpose alone.
  command.preparse_callback([&command, purpose, example](size_t /*words*/) {
    command.description(fmt::format("{}.\n\n  {}\n", purpose, example));
  });
  command.add_flag_callback("--quiet", BeQuiet, "Only warnings and errors");
  return command;
}

void OutputArguments::AddTo(CLI::App& command) {
  command.add_option("--out", folder, "Folder for the results")
      ->required()
      ->type_name("DIR")
      ->each(LockOutput);  // Before any input is read, which may take long.
  command.add_flag("--overwrite", overwrite, "Replace an earlier result in --out");
}

void OutputArguments::Prepare(std::span<const std::string> results) const {
  PrepareOutput(folder, {}, overwrite);
  LockOutput(folder);
  PrepareOutput(folder, results, overwrite);
}

void InputArguments::AddTo(CLI::App& command) {
  command.add_option("INPUT", input, "A KITTI-style folder, a folder of clouds, or a bag")
      ->required()
      ->type_name("");
  command.add_option("--scans", scans, "As if the input held only these; END is excluded")
      ->type_name("FIRST:END");
  command.add_option("--format", recording.format, "Of a folder of .bin files")
      ->type_name("kitti|mulran|nclt|nuscenes");
  command
      .add_option("--prior", recording.prior,
                  "Odometry: one KITTI or TUM pose of the lidar per scan")
      ->type_name("FILE");
  command
      .add_option("--imu", recording.imu,
                  "Rows of time_s,wx,wy,wz,ax,ay,az; by default INPUT/imu.csv")
      ->type_name("FILE");
  command
      .add_option("--topic", recording.topic,
                  "A bag's clouds, if it has several; A,B for two lidars")
      ->type_name("NAME");
  command
      .add_option("--imu-topic", recording.imu_topic, "By default the only one; 'none' for none")
      ->type_name("NAME");
  command
      .add_option("--gnss", recording.gnss,
                  "Rows of time_s,lat,lon,alt,sigma_m; by default INPUT/gnss.csv")
      ->type_name("FILE");
  command
      .add_option("--gnss-topic", recording.gnss_topic,
                  "By default the only NavSatFix; 'none' for none")
      ->type_name("NAME");
  command.add_option("--odom-topic", recording.odom_topic, "Odometry to use as the prior")
      ->type_name("NAME");
  command
      .add_option("--base-frame", recording.base_frame,
                  "The robot's level frame in /tf_static (base_link)")
      ->type_name("NAME");
  AddOptionsTo(command);
}

void OptionArguments::AddOptionsTo(CLI::App& command) {
  command.add_option("--threads", threads, "0 uses every core")->type_name("N");
  command.add_option("--config", config, "Options in YAML")->type_name("FILE");
  command.add_option("--set", settings, "One option; `cairn options` lists them")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void OptionArguments::AddSemanticsTo(CLI::App& command) {
  command.add_option("--semantics", semantics, "Where classes come from; labels reads labels/")
      ->type_name("network|labels|off");
}

Options OptionArguments::ReadOptions() const {
  Options options;
  if (!config.empty()) ApplyConfig(config, options);
  for (const std::string& setting : settings) ApplySetting(setting, options);
  if (!semantics.empty()) SetOption(options, "semantics", semantics);
  if (!threads.empty()) SetOption(options, "threads", threads);
  options.Validate();
  return options;
}

std::unique_ptr<Recording> InputArguments::Open(const Options& options) const {
  RecordingOptions chosen = recording;
  chosen.range = ScanRange::Parse(scans);
  chosen.labels = options.semantics == Semantics::kLabels;
  chosen.mount = options.sensor.mount;
  std::unique_ptr<Recording> opened = Recording::Open(input, chosen);
  for (const std::string& warning : opened->warnings()) Warn(warning);
  CheckKind(*opened, input, options.sensor);
  Scan scan;
  VoxelCloud cloud;
  std::string cause;
  for (size_t i = 0; i < opened->size(); ++i) {
    const std::optional<Error> fault = opened->Read(i, scan);
    if (i == 0)
      cause = fault ? fault->what() : "too few points are in range; their unit must be the metre";
    cloud.Assign(scan, static_cast<float>(options.sensor.min_range_m),
                 static_cast<float>(options.sensor.max_range_m));
    if (cloud.size() >= kLeastUsableVoxels) return opened;
  }
  throw FileError(input, "has no usable scan; of the first: " + cause);
}

Options OptionsFor(const Path& map, OptionArguments arguments) {
  const Path config = map.parent_path() / "config.yaml";
  if (arguments.config.empty() && exists(config)) {
    arguments.config = config;
    arguments.settings.insert(arguments.settings.begin(), "threads=0");
  }
  return arguments.ReadOptions();
}

std::optional<Eigen::AlignedBox3d> ParseRegion(const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  return RegionOf(ParseNumbers(*text).value_or(std::vector<double>()));
}

void AddMapArgument(CLI::App& command, std::string& map) {
  command.add_option("MAP", map, "A map.cairn")->required()->type_name("");
}

Pose ParseStart(const std::string& text) {
  if (const std::optional<Pose> pose = ParsePose(text)) return *pose;
  const std::optional<std::vector<double>> row = ParseNumbers(text);
  if (row && (row->size() == 8 || row->size() == 12)) return PoseFromRow(*row);
  throw Error(
      fmt::format("--start is '{}'; it must be {}, or a row of poses_tum.txt", text, kPoseForms));
}

void ReadOrReport(const Recording& recording, size_t index, Scan& scan) {
  if (const std::optional<Error> fault = recording.Read(index, scan)) {
    Warn(fmt::format("scan {} is {}: {}", index, scan.points.empty() ? "skipped" : "incomplete",
                     fault->what()));
  }
}

std::vector<Pose> ReferenceIfReadable(const Recording& recording) {
  try {
    return recording.ReadReferencePoses();
  } catch (const Error& error) {
    Warn(fmt::format("The result is not scored: {}", error.what()));
    return {};
  }
}

}  // namespace cairn
