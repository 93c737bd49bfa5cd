// `cairn simulate` and `cairn demo`: a simulated drive, written out or mapped.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <array>
#include <map>

#include "apps/commands.h"
#include "apps/console.h"
#include "apps/run_output.h"
#include "eval/trajectory.h"
#include "io/imu_file.h"
#include "io/option_table.h"
#include "io/result_files.h"
#include "io/sequence.h"
#include "sim/camera.h"
#include "sim/drive.h"
#include "sim/imu.h"
#include "slam/ordered_stages.h"

namespace cairn {
namespace {

struct SimulateArguments {
  OutputArguments output;
  DriveOptions drive;
  std::string sensor = "hdl64";
  std::vector<double> elevations_deg;
  int columns = 1024;
  double sweep_s = 0.1;
  bool no_point_times = false;
  bool has_imu = false;
  bool has_camera = false;
};

Lidar MakeLidar(const SimulateArguments& arguments) {
  CheckRange("sweep", arguments.sweep_s, 0, 1);
  CheckRange("columns", arguments.columns, 1, 8192);
  CheckRange("the number of elevations", static_cast<double>(arguments.elevations_deg.size()), 0,
             512);
  for (const double degrees : arguments.elevations_deg) CheckRange("elevation", degrees, -90, 90);
  Lidar lidar = arguments.elevations_deg.empty()
                    ? Lidar::Named(arguments.sensor)
                    : Lidar::Spinning(arguments.elevations_deg, arguments.columns);
  lidar.sweep_s = arguments.sweep_s;
  return lidar;
}

void Simulate(const SimulateArguments& arguments) {
  const Drive drive(arguments.drive, MakeLidar(arguments));
  const Path folder = arguments.output.folder;
  const std::array<std::string, 9> results = {"image_2",     "velodyne",  "labels",
                                              "point_times", "times.txt", "poses.txt",
                                              "calib.txt",   "imu.csv",   "lidar_from_imu.txt"};
  arguments.output.Prepare(results);
  for (const auto& [subfolder, ending] : {std::pair{"velodyne", ".bin"},
                                          {"labels", ".label"},
                                          {"point_times", ".bin"},
                                          {"image_2", ".ppm"}}) {
    if (!exists(folder / subfolder)) continue;
    for (const Path& file : ListFiles(folder / subfolder, {ending})) remove(file);
    if (is_empty(folder / subfolder)) remove(folder / subfolder);
  }

  if (arguments.has_camera) create_directory(folder / "image_2");
  Progress progress(drive.size(), "scans");
  std::vector<double> times_s;
  const auto write = [&](size_t i) {
    Scan scan = drive.scan(i);
    if (arguments.no_point_times) scan.point_times_s.clear();
    WriteScan(folder, i, scan);
    if (!arguments.has_camera) return;
    // The weather changes each minute.
    const double time_s = drive.time_s(i);
    WriteFile(folder / "image_2" / fmt::format("{:06}.ppm", i),
              SimulatedCamera::Render(drive.simulator(), drive.WorldFromSensor(time_s),
                                      1000 * arguments.drive.seed + std::lround(time_s / 60)));
  };
  RunStages(drive.size(), 64, AnyOrder(write), InOrder([&](size_t i) {
              times_s.push_back(drive.time_s(i));
              progress.Show(i + 1);
            }));
  WriteSequenceTables(folder, times_s, drive.poses());
  if (arguments.has_camera) {
    // Tr stays the identity, so that the poses stay the lidar's.
    const Eigen::Matrix<double, 4, 3> by_rows =
        (SimulatedCamera::Intrinsics() * SimulatedCamera::CameraFromLidar().affine()).transpose();
    WriteFile(folder / "calib.txt",
              ReadFile(folder / "calib.txt", 1000) +
                  fmt::format("P2: {}\n", fmt::join(by_rows.reshaped(), " ")));
  }
  if (arguments.has_imu) {
    const SimulatedImu imu = SimulatedImu::Mems(arguments.drive.seed);
    WriteImuFile(folder / "imu.csv",
                 imu.Read([&](double time_s) { return drive.WorldFromSensor(time_s); }, -0.2,
                          times_s.back() + 0.2),
                 imu.lidar_from_imu);
  } else {
    for (const char* stale : {"imu.csv", "lidar_from_imu.txt"}) remove(folder / stale);
  }
  Say(fmt::format("{} simulated scans are in {}", drive.size(), folder.string()));
}

void Demo(const SimulateArguments& arguments) {
  const Drive drive(arguments.drive, MakeLidar(arguments));
  const Options options;
  const SlamArguments run{.output = arguments.output};
  const std::optional<RunOutput> output =
      run.output.folder.empty() ? std::nullopt : std::optional(run.MakeOutput("demo"));
  Slam slam = output ? run.Start(options, *output) : Slam(options);
  {
    Progress progress(drive.size(), "scans");
    slam.AddAll(
        drive.size(), [&](size_t i, Scan& scan) { scan = drive.scan(i); },
        [&](size_t i, const ScanResult& /*result*/) { progress.Show(i + 1); });
  }
  const SlamResult result = slam.Finish();
  const std::vector<Pose> truth = drive.poses();
  if (output) output->Write(result, {.input = "a simulated drive", .reference = truth});
  fmt::print("A simulated drive of {:.0f} m in {} scans, with {} loops found.\n",
             Travelled(truth).back(), truth.size(), result.loops.size());
  for (const auto& [name, member] : {std::pair{"without loops:", &ScanResult::odom_from_scan},
                                     {"with loops:", &ScanResult::map_from_scan}}) {
    const std::vector<Pose> poses = PosesOf(result.scans, member);
    fmt::print("  {:15}ATE {:.3f} m, error at the end {:.3f} m\n", name,
               AbsoluteError(truth, poses),
               (poses.back().translation() - truth.back().translation()).norm());
  }
}

void AddDriveOptions(CLI::App& command, SimulateArguments& arguments) {
  DriveOptions& drive = arguments.drive;
  command.option_defaults()->always_capture_default();
  command.add_option("--seed", drive.seed, "Each seed is another town");
  const std::map<std::string, Scenery> sceneries = {{"town", Scenery::kTown},
                                                    {"orchard", Scenery::kOrchard},
                                                    {"stairs", Scenery::kStairs},
                                                    {"suburb", Scenery::kSuburb},
                                                    {"park", Scenery::kPark}};
  command
      .add_option_function<std::string>(
          "--scenery",
          [&drive, sceneries](const std::string& name) { drive.scenery = sceneries.at(name); },
          "An orchard's rows repeat; a lap of the stairs is a storey")
      ->transform(CLI::IsMember(sceneries, CLI::ignore_case))
      ->default_str("town");
  command.add_option("--gap-at", drive.gap_at_s, "The second from which scans are missing");
  command.add_option("--gap", drive.gap_s, "For how many seconds they are");
  command.add_option("--block", drive.block_m, "The lap's long side, in metres");
  command.add_option("--laps", drive.laps, "More than 1 makes a loop");
  command.add_option("--speed", drive.speed_mps, "In metres per second");
  command.add_option("--rate", drive.rate_hz, "Scans per second");
  command.add_option("--cars", drive.moving_cars, "Moving cars");
  command.add_option("--height", drive.height_m, "Of the sensor, in metres");
  command.add_option("--sway", drive.sway_deg, "Roll and pitch, in degrees");
  command.add_option("--sensor", arguments.sensor, "hdl64, hdl32, vlp16, os128, rosette or dome");
  command.add_option("--elevations", arguments.elevations_deg, "Your own beams, in degrees")
      ->delimiter(',');
  command.add_option("--columns", arguments.columns, "Per sweep, for your own beams");
  command.add_option("--sweep", arguments.sweep_s, "Seconds per sweep; 0 for no skew");
}

}  // namespace

void AddSimulateCommand(CLI::App& app) {
  AddCommand(
      app, "simulate", "Write a simulated drive as a KITTI-style folder",
      "cairn simulate --out town --sensor vlp16 --laps 2",
      [](CLI::App& command, SimulateArguments& arguments) {
        arguments.output.AddTo(command);
        AddDriveOptions(command, arguments);
        command.add_flag("--no-point-times", arguments.no_point_times, "Keep the skew undeclared");
        command.add_flag("--imu", arguments.has_imu, "Also write the readings of a MEMS IMU");
        command.add_flag("--camera", arguments.has_camera,
                         "Also render images of what stands still");
      },
      Simulate);
}

void AddDemoCommand(CLI::App& app) {
  AddCommand(
      app, "demo", "Map a simulated drive, and print its error with and without the loop",
      "cairn demo --out demo",
      [](CLI::App& command, SimulateArguments& arguments) {
        arguments.sensor = "hdl32";
        arguments.drive.block_m = 300;
        arguments.drive.laps = 1.1;
        arguments.output.AddTo(command);
        command.get_option("--out")->required(false);
        AddDriveOptions(command, arguments);
      },
      Demo);
}

}  // namespace cairn
