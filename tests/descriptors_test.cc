#include <numeric>

#include "cairn/places.h"
#include "descriptors/alignment.h"
#include "descriptors/correlation.h"
#include "descriptors/sequence_matcher.h"
#include "descriptors/word_recognizer.h"
#include "tests/support.h"
#include "util/random.h"

namespace cairn {
namespace {

using Eigen::Vector3f;

Cell Plane(const Vector3f& mean, const Vector3f& normal, Label label = 0) {
  return {{mean, 10, Symmetric3f(1, 0, 0, 1, 0, 1) - 0.999F * Outer(normal.normalized())}, label};
}

TEST(Histogram, CountsByClassRangeAndShape) {
  const std::vector<Cell> cells = {Plane({5, 0, 0}, Vector3f::UnitZ(), 0),
                                   {{{30, 0, 0}, 10, Symmetric3f(1, 0, 0, 1e-3F, 0, 1e-3F)}, 1},
                                   {{{0, 51, 0}, 10, Symmetric3f(1, 0, 0, 1, 0, 1)}, 1},
                                   {{{0, 24, 0}, 10, Symmetric3f(1, 0, 0, 1, 0, 1)}, kAnyClass},
                                   {{{1, 1, 1}, 2, Symmetric3f::Zero()}, 0}};
  const Histogram histogram = Describe(cells, 2);
  EXPECT_EQ(histogram.shares(0, 0), 0.25F);
  EXPECT_EQ(histogram.shares(4, 18), 0.25F);
  EXPECT_EQ(histogram.shares(5, 9), 0.25F);
  EXPECT_EQ(histogram.shares(6, 17), 0.25F);
  EXPECT_NEAR(histogram.Entropy(), std::log(4), 1e-5);
  EXPECT_EQ(Describe(cells, 1).shares.size(), 3 * 19);
}

TEST(Histogram, AlignmentUndoesARotation) {
  std::vector<Cell> cells(9, Plane({5, 0, 0}, Vector3f::UnitZ()));
  cells.insert(cells.end(), 5, Plane({30, 0, 0}, {1, 0, 0.4F}, 1));
  cells.insert(cells.end(), 3, Plane({10, 0, 0}, {0.3F, 1, 0.3F}, 1));
  const Eigen::Isometry3f rotation = At(0, 0, 0, 130).cast<float>();
  std::vector<Cell> rotated = cells;
  for (Cell& cell : rotated) cell.shape = cell.shape.Transformed(rotation);
  std::vector<Cell> other = cells;
  other.insert(other.end(), 6, Plane({60, 0, 0}, Vector3f::UnitZ(), 1));
  for (const Divergence divergence : {Divergence::kL2, Divergence::kKullbackLeibler}) {
    const AlignedHistogram map(Describe(cells, 2), divergence);
    const AlignedHistogram::Match match = map.Compare({Describe(rotated, 2), divergence});
    EXPECT_LT(match.distance, 1e-3);
    EXPECT_TRUE((match.map_from_local * rotation.linear()).isIdentity(1e-2F));
    EXPECT_GT(map.Compare({Describe(other, 2), divergence}).distance, 0.2);
  }
}

TEST(Histogram, DistancesAreL2AndKlOfMapFromLocal) {
  const Cell near = {{{1, 0, 0}, 10, Symmetric3f(1, 0, 0, 1, 0, 1)}, 0};
  const Cell far = {{{70, 0, 0}, 10, Symmetric3f(1, 0, 0, 1, 0, 1)}, 0};
  const Histogram map = Describe(std::vector{near, far}, 1);
  const Histogram local = Describe(std::vector{near}, 1);
  const auto distance = [&](Divergence kind) {
    return AlignedHistogram(map, kind).Compare({local, kind}).distance;
  };
  const Eigen::ArrayXXf p = 0.95F * map.shares.array() + 0.05F / 57;
  const Eigen::ArrayXXf q = 0.95F * local.shares.array() + 0.05F / 57;
  EXPECT_NEAR(distance(Divergence::kL2), std::sqrt(0.5), 1e-5);
  EXPECT_NEAR(distance(Divergence::kKullbackLeibler), (p * (p / q).log()).sum(), 1e-4);
  // A view without cells is like no other.
  for (const Divergence kind : {Divergence::kL2, Divergence::kKullbackLeibler}) {
    const AlignedHistogram empty(Describe(std::vector<Cell>(), 1), kind);
    EXPECT_GT(empty.Compare({local, kind}).distance, 2 * distance(kind));
    EXPECT_GT(empty.Compare(empty).distance, 2 * distance(kind));
  }
}

TEST(Places, BestFindsThePoseFromAnyHeadingAndTilt) {
  const Scan place = TownScan(At(30, 0));
  for (const double yaw_deg : {0, 75, 180, 250}) {
    const Pose truth = At(3, -2, 0, yaw_deg) * Exp(0.12 * Vector6d::Unit(4));
    const PlaceMatch match = ComparePlaces(place, TownScan(At(30, 0) * truth));
    ASSERT_TRUE(match.registration.has_value()) << yaw_deg;
    EXPECT_TRUE(IsNear(match.registration->target_from_source, truth, 0.1, 0.3));
    EXPECT_GT(match.score, 1.5 * ComparePlaces(place, TownScan(At(30, 0) * truth, 2)).score);
  }
}

TEST(Places, EveryMethodPrefersTheSamePlace) {
  const Scan place = TownScan(At(30, 0));
  const Scan again = TownScan(At(30.5, 0, 0, 180));
  const Scan elsewhere = TownScan(At(30, 0), 2);
  for (const PlaceMethod method :
       {PlaceMethod::kSemanticNdt, PlaceMethod::kNdt, PlaceMethod::kWords}) {
    Options options;
    options.semantics = Semantics::kLabels;
    options.places.method = method;
    EXPECT_GT(ComparePlaces(place, again, options).score,
              ComparePlaces(place, elsewhere, options).score);
  }
}

std::vector<Features> ClusteredPlaces() {
  Random random(3);
  std::vector<Features> places;
  for (const int theme : {0, 1, 2, 3, 0}) {
    Features& features = places.emplace_back(4, 60);
    for (float& value : features.reshaped()) value = random.Normal(0.1F);
    features.row(theme).tail(40).array() += 5;
  }
  return places;
}

TEST(Words, ScoreIsL1OverThatOfThePreviousPlace) {
  const std::vector<Features> places = ClusteredPlaces();
  const Vocabulary vocabulary = Vocabulary::Parse(Vocabulary::Train(places).Serialize());
  const auto likeness = [&](int a, int b) {
    Eigen::VectorXf difference = Eigen::VectorXf::Zero(vocabulary.size());
    for (const auto& [word, weight] : vocabulary.Transform(places[a])) difference[word] += weight;
    for (const auto& [word, weight] : vocabulary.Transform(places[b])) difference[word] -= weight;
    return 1 - difference.lpNorm<1>() / 2;
  };
  WordRecognizer words(vocabulary);
  for (const Features& features : places) words.Add(features);
  std::array<float, 4> row{};
  words.Row(4, row);
  EXPECT_EQ(words.Query(4, row).front().place, 0);
  EXPECT_NEAR(row[0], likeness(4, 0) / std::max(likeness(4, 3), 0.05F), 1e-3);
}

TEST(Words, ADamagedVocabularyIsRefused) {
  std::string bytes = Vocabulary::Train(ClusteredPlaces()).Serialize();
  bytes[40] ^= 1;
  EXPECT_THAT([&] { Vocabulary::Parse(bytes); }, ThrowsError("vocabulary is damaged"));
}

TEST(SequenceMatcher, LinesBeatALoneSpikeInBothDirections) {
  for (const int direction : {1, -1}) {
    SequenceMatcher matcher(4);
    std::vector<float> row;
    for (int query = 0; query < 4; ++query) {
      row.assign(30, 0);
      row[10 + direction * query] = 0.6F;
      if (query == 3) row[25] = 1;
      matcher.Apply(row);
    }
    EXPECT_EQ(TopOf(row, 1).front().place, 10 + direction * 3);
    const float mean = 1.6F / 30;
    EXPECT_NEAR(row[10 + direction * 3], (3 * 0.58F + 0.6F - mean) / 2 + 2 * mean, 1e-5);
    EXPECT_NEAR(row[25], 1 - mean + 2 * mean, 1e-5);
  }
}

TEST(SequenceMatcher, FavoursNoEndOfTheMatrixAndWithNormalizingNoBrightStretch) {
  Random random(1);
  SequenceMatcher matcher(10);
  std::array<int, 3> wins{};  // At the ends, in the bright half, and in the dark one.
  for (int query = 0; query < 2000; ++query) {
    std::vector<float> row(1200);
    for (size_t i = 0; i < row.size(); ++i)
      row[i] = static_cast<float>(i) / 200 + random.Normal(0.3F);
    NormalizeLocally(row);
    for (float& score : row) score -= 5;  // As minus a distance is.
    matcher.Apply(row);
    const size_t best = TopOf(row, 1).front().place;
    ++wins[best < 10 || best >= 1190 ? 0 : best < 600 ? 1 : 2];
  }
  EXPECT_LT(wins[0], 2 * 2000 * 20 / 1200);
  EXPECT_NEAR(wins[1], wins[2], 300);
}

// Rows 4 m apart that differ only in their clumps of leaves, on a slope. Each view has other
// points.
std::vector<Vector3f> ViewOfHedges(uint64_t world, Random& view) {
  Random clumps(world);
  std::vector<Vector3f> points;
  for (int i = 0; i < 6000; ++i) {
    const float row_m = 4 * static_cast<float>(clumps.Below(12)) - 22;
    const Vector3f clump(clumps.Around(30), row_m + clumps.Around(0.4F), clumps.Uniform(0.3F, 3));
    if (view.Chance(0.5F))
      points.emplace_back(clump +
                          Vector3f(view.Normal(0.07F), view.Normal(0.07F), view.Normal(0.07F)));
    points.emplace_back(view.Around(30), view.Around(30), 0);
  }
  for (Vector3f& point : points) point.z() += 0.03F * point.x() - 1;
  return points;
}

TEST(Correlation, TellsTheStretchesOfHedgesApart) {
  for (uint64_t seed = 1; seed <= 10; ++seed) {
    Random random(seed, 1);
    const Pose truth = At(random.Around(8), random.Around(8), 0, random.Around(180));
    std::vector<Vector3f> scan = ViewOfHedges(seed, random);
    for (Vector3f& point : scan) point = truth.inverse().cast<float>() * point;
    std::erase_if(scan, [](const Vector3f& point) { return point.x() < point.norm() / 2; });
    const Correlation correlation(scan);
    const Correlation::Peak peak = correlation.Search(ViewOfHedges(seed, random));
    const Pose error = truth.inverse() * peak.place_from_scan.cast<double>();
    EXPECT_LT(error.translation().norm(), 0.4) << seed;
    EXPECT_LT(AngleOf(error), 1.5 * kDegree) << seed;
    EXPECT_GT(peak.contrast, 1.5F * correlation.Search(ViewOfHedges(seed + 10, random)).contrast)
        << seed;
    EXPECT_EQ(correlation.Search({}).contrast, 0);
  }
}

}  // namespace
}  // namespace cairn
