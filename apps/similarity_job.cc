#include "apps/similarity_job.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "apps/console.h"
#include "descriptors/sequence_matcher.h"
#include "eval/figure.h"
#include "eval/revisits.h"
#include "io/npy_writer.h"
#include "io/result_files.h"
#include "slam/ordered_stages.h"

namespace cairn {
namespace {

constexpr size_t kMostPlaces = 50000;  // 10 GB of matrix.
constexpr size_t kRowsPerBatch = 64;

Eigen::MatrixXf TrueMatrix(std::span<const Pose> reference, size_t stride, size_t places) {
  Eigen::Matrix3Xd positions(3, places);
  for (Eigen::Index i = 0; i < positions.cols(); ++i) {
    positions.col(i) = reference[i * stride].translation();
  }
  MatrixPreview nearness(places, Figure::kChartPixels);
  for (Eigen::Index row = 0; row < positions.cols(); ++row) {
    for (Eigen::Index column = 0; column < positions.cols(); ++column) {
      nearness.Add(row, column,
                   static_cast<float>(-(positions.col(row) - positions.col(column)).squaredNorm()));
    }
  }
  return -(-nearness.values()).cwiseSqrt();
}

}  // namespace

void SimilarityArguments::AddTo(CLI::App& command) {
  input.AddTo(command);
  input.AddSemanticsTo(command);
  output.AddTo(command);
  command.add_option("--method", method, "The default is best")
      ->type_name("best|semantic-ndt|ndt|words|netvlad|camera");
  command
      .add_option("--vocabulary", vocabulary,
                  "For words and camera; without it, one is learnt and saved")
      ->type_name("FILE");
  command.add_option("--sequence", sequence, "Match runs of this many scans, forward and reversed")
      ->check(CLI::Range(1, 200));
  command.add_option("--stride", stride, "Compare every so many-th scan")
      ->check(CLI::Range(1, 1000000));
  command
      .add_option("--exclude", exclude,
                  "For camera: recent images that cannot match; by default a tenth, at most 100")
      ->check(CLI::Range(0, 100000000));
}

SimilarityJob::SimilarityJob(const SimilarityArguments& arguments, size_t scans)
    : arguments_(arguments),
      folder_(arguments.output.folder),
      scans_(scans),
      report_("similarity", arguments.input.input, {{"scans", scans}}) {
  const std::array<std::string, 5> results = {"report.html", "matrix.npy", "matches.csv",
                                              "matrix.png", "vocabulary.bin"};
  arguments.output.Prepare(results);
  const auto fitting = static_cast<size_t>(
      std::sqrt(0.9 * static_cast<double>(space(folder_).available) / sizeof(float)));
  const size_t most = std::clamp<size_t>(fitting, 1, kMostPlaces);
  if (scans > most * arguments.stride) {
    throw FileError(folder_,
                    fmt::format("a matrix of {} scans exceeds {}; --stride {} would fit", scans,
                                most == kMostPlaces ? "the limit of 50,000" : "the free space",
                                (scans + most - 1) / most));
  }
}

void SimilarityJob::SaveVocabulary(const WordRecognizer& words) const {
  WriteFile(folder_ / "vocabulary.bin", words.vocabulary().Serialize());
}

std::vector<Loop> SimilarityJob::Loops(float least_score) const {
  std::vector<Loop> loops;
  for (const auto& [score, loop] : posed_) {
    if (score >= least_score) loops.push_back(loop);
  }
  return loops;
}

void SimilarityJob::Run(const PlaceIndex& index, const std::string& method,
                        const std::function<size_t(size_t)>& candidates_of,
                        std::span<const Pose> reference, int threads) {
  const size_t places = index.size();
  const size_t stride = arguments_.stride;
  NpyWriter matrix(folder_ / "matrix.npy", places);
  MatrixPreview preview(places, Figure::kChartPixels);
  SequenceMatcher sequences(arguments_.sequence);
  std::vector<ScanMatch> matches;
  Slots<std::vector<float>> rows(kRowsPerBatch, std::vector<float>(places));
  Slots<std::vector<PlaceCandidate>> answers(kRowsPerBatch);
  Progress progress(places, "rows");
  const auto fill = [&](size_t query) { index.Row(query, rows[query]); };
  const auto smooth = [&](size_t query) { sequences.Apply(rows[query]); };
  const auto answer = [&](size_t query) {
    answers[query] = index.Query(query, std::span(rows[query]).first(candidates_of(query)));
  };
  const auto record = [&](size_t query) {
    const std::vector<float>& scores = rows[query];
    matrix.AddRow(scores);
    for (size_t place = 0; place < places; ++place) preview.Add(query, place, scores[place]);
    if (const std::vector<PlaceCandidate>& found = answers[query]; !found.empty()) {
      matches.push_back({query * stride, found.front().place * stride, found.front().score});
      if (found.front().has_position) {
        posed_.emplace_back(found.front().score, Loop{matches.back().query, matches.back().match,
                                                      *found.front().place_from_query});
      }
    }
    progress.Show(query + 1);
  };
  MakeArena(threads).execute([&] {
    RunStages(places, kRowsPerBatch, AnyOrder(fill), InOrder(smooth), AnyOrder(answer),
              InOrder(record));
  });
  matrix.Finish();
  WriteMatches(folder_ / "matches.csv", matches);

  const std::optional<PlaceScores> scores =
      reference.empty() ? std::nullopt : ScorePlaces(reference, matches, stride);
  const auto extent = static_cast<double>(places * stride);
  Figure figure(1 + (reference.empty() ? 0 : 1) + (scores ? 1 : 0));
  figure.AddMatrix({"Similarity: " + method, preview.values(), extent, preview.Quantile(0.1),
                    preview.Quantile(places > 100 ? 0.998 : 0.85)});
  if (!reference.empty()) {
    figure.AddMatrix({"Reference: minus the distance in metres",
                      TrueMatrix(reference, stride, places), extent, -30, 0});
  }
  if (scores) {
    const Figure::Curve curve{method, scores->curve};
    figure.AddPrecisionRecall({&curve, 1});
    PrintFigures(scores->Figures());
    report_.AddFigures(scores->Figures());
  }
  report_.AddFigures({{"method", method}});
  std::vector<size_t> scans(places);
  for (size_t place = 0; place < places; ++place) scans[place] = place * stride;
  report_.SetMatrix(preview, scans);
  figure.SavePng(folder_ / "matrix.png");
  Say(fmt::format("Compared {} of {} scans. The results are in {}", places, scans_,
                  folder_.string()));
}

}  // namespace cairn
