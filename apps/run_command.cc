#include <fmt/core.h>

#include <atomic>

#include "apps/commands.h"
#include "apps/console.h"
#include "apps/run_output.h"

namespace cairn {
namespace {

struct Arguments {
  InputArguments input;
  OutputArguments output;
  bool no_loops = false;
};

void Run(const Arguments& arguments) {
  Options options = arguments.input.ReadOptions();
  if (arguments.no_loops) options.loop.enabled = false;
  const Sequence sequence = arguments.input.Open(options);
  const RunOutput output(arguments.output, options);

  Slam slam(options, output.map_file());
  {
    Progress progress(sequence.size(), "scans");
    std::vector<std::atomic<bool>> reported(sequence.size());
    slam.AddAll(
        sequence.size(),
        [&](size_t index, Scan& scan) {
          ReadOrReport(sequence, index, scan);
          reported[index] = scan.points.empty();
        },
        [&](size_t index, const ScanResult& result) {
          if (result.state == TrackingState::kSkipped && !reported[index]) {
            Say(fmt::format("scan {} is skipped: {}: has too few points in range", index,
                            sequence.file(index).string()));
          }
          progress.Show(index + 1);
        });
  }
  output.Write(slam.Finish(), sequence.camera_from_lidar(), ReferenceIfSound(sequence));
}

}  // namespace

void AddRunCommand(CLI::App& app) {
  AddCommand(
      app, "run", "Map a recording", "cairn run kitti/sequences/00 --out results",
      [](CLI::App& command, Arguments& arguments) {
        arguments.input.AddTo(command);
        arguments.input.AddSemanticsTo(command);
        arguments.output.AddTo(command);
        command.add_flag("--no-loops", arguments.no_loops, "Odometry and mapping alone");
      },
      Run);
}

}  // namespace cairn
