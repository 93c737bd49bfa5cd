#include "descriptors/netvlad_recognizer.h"
#include "tests/scenes.h"
#include "tests/support.h"
#include "training/netvlad_trainer.h"

namespace cairn {
namespace {

Eigen::MatrixXf Noise(Random& random, Eigen::Index rows, Eigen::Index columns) {
  Eigen::MatrixXf values(rows, columns);
  for (float& value : values.reshaped()) value = random.Normal(1);
  return values;
}

TEST(NetVlad, ItsGradientIsTheNumericOne) {
  Random random(1);
  NetVlad net = NetVlad::BuiltIn();
  const LocalFeatures features{Noise(random, LocalFeatures::kSize, 60).cwiseAbs(),
                               Noise(random, 1, 60).cwiseAbs()};
  const Eigen::VectorXf by_pooled = Noise(random, NetVlad::kPooled, 1);
  const NetVladGradient gradient = Backpropagate(net, features, net.Pool(features), by_pooled);
  const std::array layers = {&net.projection, &net.assignment, &net.centres};
  for (size_t i = 0; i < layers.size(); ++i) {
    const Eigen::MatrixXf step = 1e-3F * gradient[i].normalized();
    *layers[i] += step;
    const float ahead = net.Pool(features).Pooled().dot(by_pooled);
    *layers[i] -= 2 * step;
    const float behind = net.Pool(features).Pooled().dot(by_pooled);
    *layers[i] += step;
    EXPECT_NEAR((ahead - behind) / 2e-3F / gradient[i].norm(), 1, 0.02) << i;
  }
}

TEST(NetVlad, ItsFileIsCheckedAndGoesWithOneModel) {
  std::string bytes = NetVlad::BuiltIn().Serialize();
  EXPECT_EQ(NetVlad::Parse(bytes).whitening, NetVlad::BuiltIn().whitening);
  bytes[100] ^= 1;
  EXPECT_THAT([&] { NetVlad::Parse(bytes); }, ThrowsError("is damaged"));
  Model other = Model::BuiltIn();
  other.layers.front().weights.front() += 1;
  EXPECT_THAT([&] { NetVladRecognizer(other, NetVlad::BuiltIn(), 0); },
              ThrowsError("another model"));
}

TEST(NetVlad, TheTreeFindsWhatTheRowDoesAndATurnedScanItsPlace) {
  NetVladRecognizer places(Model::BuiltIn(), NetVlad::BuiltIn(), 0);
  const Scene scene(
      SmallTown(), SmallLidar(),
      [](double t) {
        return t < 9.9 ? AlongSmallTown(24 * t) : AlongSmallTown(120) * At(0, 0, 0, 160);
      },
      10.5, 2);
  for (size_t i = 0; i < scene.size(); ++i)
    places.Add({Thin(scene.scan(i), Semantics::kOff), {}, Pose::Identity()});
  const size_t last = places.size() - 1;
  std::vector<bool> counts(last, true);
  EXPECT_EQ(places.Search(last, counts).front().place, 10);
  counts[10] = false;
  for (size_t query = 0; query <= last; ++query) {
    const std::vector<PlaceCandidate> by_row = places.PlaceIndex::Search(query, counts);
    const std::vector<PlaceCandidate> by_tree = places.Search(query, counts);
    for (size_t i = 0; i < by_row.size(); ++i) EXPECT_EQ(by_tree[i].place, by_row[i].place);
  }
}

}  // namespace
}  // namespace cairn
