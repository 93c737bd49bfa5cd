// `cairn run` and `cairn localize`.

#include <fmt/format.h>

#include <atomic>

#include "apps/commands.h"
#include "apps/console.h"
#include "apps/run_output.h"
#include "apps/scan_watch.h"

namespace cairn {
namespace {

struct RunArguments : SlamArguments {
  InputArguments input;
  bool no_loops = false;
};

void Run(const RunArguments& arguments) {
  Options options = arguments.input.ReadOptions();
  if (arguments.no_loops) options.loop.enabled = false;
  const std::unique_ptr<Recording> recording = arguments.input.Open(options);
  const RunOutput output = arguments.MakeOutput(arguments.map.empty() ? "run" : "localize");
  CatchStopSignals();
  Slam slam = arguments.Start(options, output);
  slam.NoteCamera(recording->camera_from_lidar());
  ScanWatch watch;
  size_t done = 0;
  {
    Progress progress(recording->size(), "scans");
    std::vector<std::atomic<bool>> reported(recording->size());
    const auto read = [&](size_t index, Scan& scan) {
      ReadOrReport(*recording, index, scan);
      reported[index] = scan.points.empty();
    };
    const auto show = [&](size_t index, const ScanResult& result) {
      if (result.state == TrackingState::kSkipped && !reported[index]) {
        Warn(fmt::format("scan {} is skipped: {}: has too few points in range", index,
                         recording->Name(index)));
      }
      watch.Observe(index, result);
      progress.Show(++done);
    };
    slam.AddAll(recording->size(), read, show, IsStopRequested);
  }
  const bool interrupted = done < recording->size();
  if (interrupted) Warn(fmt::format("Stopped after {} of {} scans.", done, recording->size()));
  std::vector<Pose> reference = ReferenceIfReadable(*recording);
  reference.resize(std::min(reference.size(), done));
  output.Finish(slam, {fmt::format("{}: {}", arguments.input.input, recording->description()),
                       recording->camera_from_lidar(),
                       reference,
                       recording.get(),
                       {{"clock_faults", watch.clock_faults()}, {"interrupted", interrupted}},
                       options.threads});
}

void Declare(CLI::App& command, RunArguments& arguments) {
  arguments.input.AddTo(command);
  arguments.input.AddSemanticsTo(command);
  arguments.output.AddTo(command);
}

}  // namespace

void AddRunCommands(CLI::App& app) {
  AddCommand(
      app, "run", "Map a recording", "cairn run kitti/sequences/00 --out results",
      [](CLI::App& command, RunArguments& arguments) {
        Declare(command, arguments);
        command.add_flag("--no-loops", arguments.no_loops, "Odometry and mapping alone");
        command.add_option("--extend", arguments.extend, "Go on in a copy of this map")
            ->type_name("MAP");
      },
      Run);
  AddCommand(
      app, "localize", "Find and track the sensor in a saved map",
      "cairn localize results/map.cairn today.bag --out today",
      [](CLI::App& command, RunArguments& arguments) {
        command.add_option("MAP", arguments.map, "A map.cairn")
            ->required()
            ->check(CLI::ExistingPath)
            ->type_name("");
        Declare(command, arguments);
        command.add_option("--start", arguments.start, "Roughly the first pose, such as 'x y yaw'")
            ->type_name("POSE");
      },
      Run);
}

}  // namespace cairn
