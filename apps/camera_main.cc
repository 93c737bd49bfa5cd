// `cairn similarity --method camera`: the vocabulary tree over ORB features.

#include <fmt/core.h>

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <opencv2/core/utils/logger.hpp>
#include <opencv2/features2d.hpp>
#include <opencv2/imgcodecs.hpp>

#include "apps/console.h"
#include "apps/similarity_job.h"
#include "io/cloud_folder.h"
#include "io/model_files.h"
#include "slam/ordered_stages.h"

namespace cairn {
namespace {

constexpr int kFeaturesPerImage = 500;
constexpr int kBits = 256;
constexpr size_t kMostTrainingImages = 300;
constexpr size_t kMaxImageBytes = size_t{256} << 20;

std::vector<Path> FindImages(const Path& input) {
  const Path folder = exists(input / "image_0") ? input / "image_0" : input;
  std::vector<Path> images =
      ListFiles(folder, {".png", ".jpg", ".jpeg", ".pgm", ".ppm", ".bmp", ".tif", ".tiff"});
  if (images.empty()) throw FileError(folder, "holds no images, and no image_0/ folder");
  return images;
}

// ORB's descriptors as rows of bytes. An image that cannot be read is reported, and has none.
cv::Mat Detect(const Path& path, size_t index) {
  std::string bytes = ReadFile(path, kMaxImageBytes);
  const cv::Mat image =
      bytes.empty() ? cv::Mat()
                    : cv::imdecode(cv::Mat(1, static_cast<int>(bytes.size()), CV_8U, bytes.data()),
                                   cv::IMREAD_GRAYSCALE);
  const cv::Ptr<cv::ORB> orb = cv::ORB::create(kFeaturesPerImage);
  cv::Mat descriptors;
  if (std::min(image.rows, image.cols) <= 2 * orb->getEdgeThreshold()) {
    Say(fmt::format("image {} is skipped: {}: is damaged or tiny", index, path.string()));
    return descriptors;
  }
  std::vector<cv::KeyPoint> corners;
  orb->detectAndCompute(image, cv::noArray(), corners, descriptors);
  return descriptors;
}

Features FeaturesOf(const cv::Mat& descriptors) {
  Features features(kBits, descriptors.rows);
  for (int i = 0; i < descriptors.rows; ++i) {
    for (int bit = 0; bit < kBits; ++bit) {
      features(bit, i) = static_cast<float>(descriptors.at<uint8_t>(i, bit / 8) >> bit % 8 & 1);
    }
  }
  return features;
}

void Camera(const SimilarityArguments& arguments) {
  cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
  cv::setNumThreads(0);
  const Options options = arguments.input.ReadOptions();
  const Path input = arguments.input.input;
  const ScanRange range = ScanRange::Parse(arguments.input.scans);
  const std::vector<Path> all = FindImages(input);
  const std::vector<Path> images = Select(range, all, input);
  const std::vector<Pose> reference = ReadReference(input, range, all.size(), Pose::Identity());
  std::optional<Vocabulary> vocabulary = ReadVocabulary(
      arguments.vocabulary.empty() ? options.places.vocabulary : arguments.vocabulary, kBits);
  SimilarityJob job(arguments, images.size());

  const size_t stride = arguments.stride;
  std::vector<cv::Mat> descriptors((images.size() + stride - 1) / stride);
  {
    Progress progress(descriptors.size(), "images");
    const auto detect = [&](size_t i) { descriptors[i] = Detect(images[i * stride], i * stride); };
    const auto show = [&](size_t i) { progress.Show(i + 1); };
    MakeArena(options.threads).execute([&] {
      RunStages(descriptors.size(), 64, AnyOrder(detect), InOrder(show));
    });
  }
  if (!vocabulary) {  // As floats, the features of all images would fill the memory.
    std::vector<Features> sample;
    for (size_t i = 0; i < descriptors.size(); i += descriptors.size() / kMostTrainingImages + 1) {
      sample.push_back(FeaturesOf(descriptors[i]));
    }
    vocabulary = AboutFile(input, [&] { return Vocabulary::Train(sample); });
  }
  WordRecognizer words(vocabulary);
  for (const cv::Mat& image : descriptors) words.Add(FeaturesOf(image));
  job.SaveVocabulary(words);

  const size_t recent =
      arguments.exclude.value_or(std::min<size_t>(images.size() / 10, 100)) / stride;
  job.Run(
      words, "camera", [&](size_t query) { return query - std::min(query, recent); }, reference,
      options.threads);
  job.WriteReport();
}

void Declare(CLI::App& app) {
  app.name("cairn")->require_subcommand(1);
  AddCommand(
      app, "similarity", "Compare every image with every other",
      "cairn similarity images --out matrix --method camera",
      [](CLI::App& command, SimilarityArguments& arguments) { arguments.AddTo(command); }, Camera);
}

}  // namespace
}  // namespace cairn

int main(int argc, char** argv) { return cairn::RunProgram(argc, argv, cairn::Declare); }
