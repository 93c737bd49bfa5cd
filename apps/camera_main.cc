// What needs OpenCV: `cairn similarity --method camera`, and `cairn export` with images.

#include <fmt/format.h>

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgproc.hpp>

#include "apps/console.h"
#include "apps/export_command.h"
#include "apps/similarity_job.h"
#include "camera/image_places.h"
#include "camera/images.h"
#include "io/cloud_folder.h"
#include "io/model_files.h"
#include "slam/ordered_stages.h"

namespace cairn {
namespace {

std::vector<Path> FindImages(const Path& input) {
  for (const char* folder : {"image_0", "image_2"}) {
    if (exists(input / folder)) return ListImages(input / folder);
  }
  return ListImages(input);
}

// An image that cannot be used is reported, and is alike to nothing.
ImagePlace Describe(const Path& path, size_t index) {
  try {
    cv::Mat grey;
    cv::cvtColor(DecodePixels(ReadImageFile(path)), grey, cv::COLOR_RGB2GRAY);
    ImagePlace place = ImagePlace::Of(grey);
    if (place.layout.size() == 0) throw FileError(path, "is tiny");
    return place;
  } catch (const Error& error) {
    Warn(fmt::format("image {} is skipped: {}", index, error.what()));
    return {};
  }
}

void Camera(const SimilarityArguments& arguments) {
  const Options options = arguments.input.ReadOptions();
  const Path input = arguments.input.input;
  const ScanRange range = ScanRange::Parse(arguments.input.scans);
  const std::vector<Path> all = FindImages(input);
  const std::vector<Path> images = Select(range, all, input);
  const std::vector<Pose> reference = ReadReference(input, range, all.size(), Pose::Identity());
  std::optional<Vocabulary> vocabulary = ReadVocabulary(
      arguments.vocabulary.empty() ? options.places.vocabulary : arguments.vocabulary,
      ImagePlace::kBits);
  SimilarityJob job(arguments, images.size());

  const size_t stride = arguments.stride;
  std::vector<ImagePlace> described((images.size() + stride - 1) / stride);
  {
    Progress progress(described.size(), "images");
    const auto describe = [&](size_t i) {
      described[i] = Describe(images[i * stride], i * stride);
    };
    const auto show = [&](size_t i) { progress.Show(i + 1); };
    MakeArena(options.threads).execute([&] {
      RunStages(described.size(), 64, AnyOrder(describe), InOrder(show));
    });
  }
  const ImagePlaces places =
      AboutFile(input, [&] { return ImagePlaces(std::move(described), std::move(vocabulary)); });
  job.SaveVocabulary(places.words());

  const size_t recent =
      arguments.exclude.value_or(std::min<size_t>(images.size() / 10, 100)) / stride;
  job.Run(
      places, "camera", [&](size_t query) { return query - std::min(query, recent); }, reference,
      options.threads);
  job.WriteReport();
}

void Declare(CLI::App& app) {
  cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
  cv::setNumThreads(0);
  app.name("cairn")->require_subcommand(1);
  AddExportCommand(app, DecodeForPainting);
  AddCommand(
      app, "similarity", "Compare every image with every other",
      "cairn similarity images --out matrix --method camera",
      [](CLI::App& command, SimilarityArguments& arguments) { arguments.AddTo(command); }, Camera);
}

}  // namespace
}  // namespace cairn

int main(int argc, char** argv) { return cairn::RunProgram(argc, argv, cairn::Declare); }
