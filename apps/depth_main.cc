// `cairn depth`, and `cairn train --depth`.

#include <ATen/Parallel.h>
#include <fmt/format.h>

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <nlohmann/json.hpp>
#include <opencv2/core/utils/logger.hpp>

#include "apps/arguments.h"
#include "apps/console.h"
#include "cairn/slam.h"
#include "camera/depth_files.h"
#include "camera/depth_trainer.h"
#include "io/pose_files.h"

// LibTorch's setting does not reach the system's BLAS, if that is OpenBLAS.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::weak]] void openblas_set_num_threads(int threads);

namespace cairn {
namespace {

// The network is too small to gain from more threads, and the result is then always the same.
void UseOneThread() {
  at::set_num_threads(1);
  if (openblas_set_num_threads != nullptr) openblas_set_num_threads(1);
  cv::setNumThreads(0);
  cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
  KeepFreedBlocksUpTo(32 << 20);
}

DepthNetwork ReadDepthNetwork(const Path& path) {
  if (path.empty()) return DepthNetwork::BuiltIn();
  const std::string bytes = ReadFile(path, DepthNetwork::kMaxFileBytes);
  return AboutFile(path, [&] { return DepthNetwork::Parse(bytes); });
}

struct DepthArguments {
  std::string input;
  std::string weights;
  std::string poses;
  bool is_single = false;
  bool no_points = false;
  OutputArguments output;
};

using CameraPoses = std::vector<std::optional<Pose>>;

// The map frame is the first camera's, turned so that z is up.
CameraPoses PosesInFile(const Path& file, const ImageFolder& images) {
  const std::vector<Pose> rows = ReadPoses(file, images.size());
  if (rows.size() != images.size())
    throw FileError(file, fmt::format("has {} poses for {} images", rows.size(), images.size()));
  const Pose map_from_first(Eigen::Matrix3d{{0, 0, 1}, {-1, 0, 0}, {0, -1, 0}});
  const Pose reference_from_camera = images.CameraFromReference().inverse();
  CameraPoses poses;
  for (const Pose& row : rows)
    poses.emplace_back(map_from_first * (rows.front() * reference_from_camera).inverse() * row *
                       reference_from_camera);
  return poses;
}

CameraPoses PosesByLidar(const Recording& scans, const ImageFolder& images) {
  Options options;
  options.semantics = Semantics::kOff;
  Slam slam(options);
  slam.AddAll(scans.size(), [&](size_t i, Scan& scan) { ReadOrReport(scans, i, scan); });
  const std::optional<Pose> camera_from_lidar = images.Read(0).camera.camera_from_lidar;
  if (!camera_from_lidar) throw Error("calib.txt has no Tr, which ties the images to the scans");
  CameraPoses poses(images.size());
  slam.Finish([&](size_t i, const ScanResult& result) {
    const std::optional<size_t> image = images.Find(scans.Name(i));
    if (image && result.state == TrackingState::kTracking)
      poses[*image] = result.map_from_scan * camera_from_lidar->inverse();
  });
  return poses;
}

void Depth(const DepthArguments& arguments) {
  UseOneThread();
  const Path input = arguments.input;
  const Path out = arguments.output.folder;
  const ImageFolder images(input);
  const DepthNetwork network = ReadDepthNetwork(arguments.weights);
  const std::unique_ptr<Recording> scans =
      exists(input / "velodyne") && !arguments.is_single ? Recording::Open(input) : nullptr;
  CameraPoses poses(images.size());
  if (!arguments.poses.empty()) poses = PosesInFile(arguments.poses, images);
  const std::array<std::string, 4> results = {"depth", "cloud.ply", "obstacles.yaml",
                                              "obstacles.pgm"};
  arguments.output.Prepare(results);
  if (scans && arguments.poses.empty()) poses = PosesByLidar(*scans, images);
  std::vector<std::optional<size_t>> scan_of(images.size());
  for (size_t i = 0; scans && !arguments.no_points && i < scans->size(); ++i) {
    if (const std::optional<size_t> image = images.Find(scans->Name(i))) scan_of[*image] = i;
  }

  // Earlier results stay until these are whole.
  const TemporaryFolder fresh(out);
  create_directory(fresh / "depth");
  std::optional<FusedDepths> fused;
  Progress progress(images.size(), "images");
  size_t written = 0;
  const auto write = [&](const std::optional<CodeWindow::Frame>& frame) {
    if (!frame) return false;
    WriteDepthImage(fresh / "depth" / (images.Name(frame->index) + ".png"), DenseDepths(*frame));
    if (frame->map_from_camera) (fused ? *fused : fused.emplace(fresh / "")).Add(*frame);
    progress.Show(++written);
    return true;
  };
  CatchStopSignals();
  CodeWindow window;
  Scan scan;
  for (size_t i = 0; i < images.size(); ++i) {
    if (IsStopRequested()) throw Error("stopped; nothing was written", Error::Kind::kSystem);
    scan.points.clear();
    if (scan_of[i]) ReadOrReport(*scans, *scan_of[i], scan);
    const DepthView view = DepthView::Of(images.Read(i), scan.points);
    write(window.Add({i, view, network.Predict(view), poses[i]}));
  }
  while (write(window.Drain())) {
  }
  if (fused) fused->Finish();
  for (const std::string& name : results) {
    remove_all(out / name);
    if (exists(fresh / name)) rename(fresh / name, out / name);
  }
  Say(fmt::format("The depths of {} images{} are in {}", written,
                  fused ? ", their cloud and their obstacles" : "", out.string()));
}

struct TrainArguments {
  std::vector<std::string> data;
  std::vector<float> shares;
  std::string start;
  bool fine_tune = false;
  std::optional<int> first_steps;
  DepthTraining training;
  OutputArguments output;
};

void Train(const TrainArguments& arguments) {
  constexpr size_t kMostViews = 8000;  // Of at most 240 kB each.
  UseOneThread();
  if (!arguments.shares.empty() && arguments.shares.size() != arguments.data.size())
    throw Error("--shares needs one number for each DATA");
  const bool is_new = !arguments.fine_tune && arguments.start.empty();
  DepthTraining training = arguments.training;
  training.first_steps = arguments.first_steps.value_or(is_new ? training.steps / 4 : 0);
  if (training.first_steps >= training.steps)
    throw Error("--first-steps must be fewer than --steps");
  const DepthNetwork start =
      is_new ? DepthNetwork(training.seed) : ReadDepthNetwork(arguments.start);
  const std::array<std::string, 1> results = {"depth.bin"};
  arguments.output.Prepare(results);
  std::vector<DepthSource> sources;
  for (const std::string& folder : arguments.data) {
    sources.push_back(DepthSource::Read(folder, kMostViews / arguments.data.size() + 1));
    if (!arguments.shares.empty()) sources.back().share = arguments.shares[sources.size() - 1];
  }
  DepthTrainer trainer(sources, start, training);
  Progress progress(training.steps, "steps");
  DepthTrainer::Losses mean;
  for (int step = 0; step < training.steps; ++step) {
    const DepthTrainer::Losses losses = trainer.Step();
    const float share = 1 / std::min(static_cast<float>(step + 1), 50.F);
    mean = {std::lerp(mean.single_view, losses.single_view, share),
            std::lerp(mean.kl, losses.kl, share)};
    progress.Show(step + 1, fmt::format("error {:.3f}", mean.single_view));
  }
  const Path file = Path(arguments.output.folder) / results.front();
  WriteFile(file, trainer.network().Serialize());
  PrintFigures({{"relative_error", mean.single_view}, {"kl_nats", mean.kl}});
  Say("Use it with cairn depth --weights " + file.string());
}

void DeclareDepth(CLI::App& command, DepthArguments& arguments) {
  command
      .add_option("INPUT", arguments.input,
                  "A folder with image_2/ and calib.txt; velodyne/ is optional")
      ->required()
      ->check(CLI::ExistingDirectory)
      ->type_name("");
  arguments.output.AddTo(command);
  command.add_option("--weights", arguments.weights, "From cairn train --depth")->type_name("FILE");
  command.add_option("--poses", arguments.poses, "One for each image, as in poses_kitti.txt")
      ->type_name("FILE");
  command.add_flag("--no-points", arguments.no_points, "Take only the poses from the scans");
  command.add_flag("--single", arguments.is_single, "Each image by itself, with a zero code")
      ->excludes("--poses");
}

void DeclareTrain(CLI::App& command, TrainArguments& arguments) {
  DepthTraining& training = arguments.training;
  command
      .add_option("DATA", arguments.data, "Folders with image_2/, velodyne/ and their calibration")
      ->required();
  arguments.output.AddTo(command);
  command.add_flag("--depth")->description("Train the network of cairn depth");
  command
      .add_option("--shares", arguments.shares, "How often each DATA is drawn from, such as 3,1")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(1e-6, 1e6));
  command.add_flag("--fine-tune", arguments.fine_tune, "Start from the built-in weights");
  command.add_option("--from", arguments.start, "Start from these")->excludes("--fine-tune");
  command
      .add_option("--first-steps", arguments.first_steps,
                  "For the pyramid alone; by default a quarter")
      ->check(CLI::Range(0, 100000000));
  command.add_flag("!--no-code-norm", training.normalizes_code,
                   "Without batch normalisation of the code");
  command.option_defaults()->always_capture_default();
  command.add_option("--steps", training.steps, "Steps in all")->check(CLI::Range(1, 100000000));
  command.add_option("--learning-rate", training.learning_rate, "At its peak")
      ->check(CLI::Range(1e-6, 1.0));
  command.add_option("--seed", training.seed, "For the first weights and the augmentation");
}

void Declare(CLI::App& app) {
  app.name("cairn")->require_subcommand(1);
  AddCommand(app, "depth", "Give each image's depth, and fuse them",
             "cairn depth kitti/sequences/00 --out depths", DeclareDepth, Depth);
  AddCommand(app, "train", "Train the depth network on images with scans",
             "cairn train drive1 drive2 --depth --out mine", DeclareTrain, Train);
}

}  // namespace
}  // namespace cairn

int main(int argc, char** argv) { return cairn::RunProgram(argc, argv, cairn::Declare); }
