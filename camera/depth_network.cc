#include "camera/depth_network.h"

#include <torch/utils.h>

#include <array>
#include <opencv2/imgproc.hpp>

#include "camera/images.h"
#include "util/embedded.h"
#include "util/random.h"
#include "util/sealed_bytes.h"

CAIRN_EMBED(BuiltInDepth)

namespace cairn {
namespace {

constexpr Seal kDepthSeal = {"CAIRNDEP", 1, "depth model"};

constexpr int64_t kInputs = 5;
constexpr int64_t kGates = 8;
// The code acts on a coarse grid, through each gate.
constexpr int64_t kCodeRows = 5;
constexpr int64_t kCodeColumns = 16;
constexpr int64_t kCodeCells = kGates * kCodeRows * kCodeColumns;
constexpr float kUsualLogDepth = 2.7F;

struct DepthLayer {
  int64_t inputs;
  int64_t outputs;
  int64_t side = 3;  // Of its kernel.
  int64_t stride = 1;
  int64_t dilation = 1;
};

// Their names give the level: the image is halved four times.
enum DepthLayers : size_t {
  kDown1,
  kDown2,
  kMore2,
  kDown3,
  kMore3,
  kDown4,
  kMore4,
  kWide4,
  kScene,
  kTop4,
  kSide3,
  kUp3,
  kUp2,
  kUp1,
  kHeads,
  kEncode,
  kPosterior,
  kDecode,
  kDepthLayers
};
constexpr std::array<DepthLayer, kDepthLayers> kDepthShapes = {{
    {kInputs, 16, 3, 2},
    {16, 32, 3, 2},
    {32, 32},
    {32, 48, 3, 2},
    {48, 48},
    {48, 64, 3, 2},
    {64, 64},
    {64, 64, 3, 1, 2},
    {64, 64, 1},
    {64, 32, 1},
    {48, 32, 1},
    {32, 32},
    {32, 16},
    {16, 16},
    {16, 2 + kGates, 1},
    {kCodeCells, 96, 1},
    {96, int64_t{2} * kCodeSize, 1},
    {kCodeSize, kCodeCells, 1},
}};

torch::Tensor Enlarged(const torch::Tensor& x, int64_t factor) {
  return torch::upsample_bilinear2d(x, {factor * x.size(2), factor * x.size(3)}, false);
}

}  // namespace

DepthNetwork::DepthNetwork(uint64_t seed) {
  Random random(seed);
  for (size_t layer = 0; layer < kDepthShapes.size(); ++layer) {
    const DepthLayer& shape = kDepthShapes[layer];
    const int64_t inputs = shape.inputs * shape.side * shape.side;
    const bool is_last = layer == kHeads || layer == kPosterior || layer == kDecode;
    const float sigma = (is_last ? 0.3F : 1.1F) / std::sqrt(static_cast<float>(inputs));
    std::vector<float> values((inputs + 1) * shape.outputs);
    for (float& value : values) value = random.Normal(sigma);
    weights_.push_back(torch::tensor(values).view({shape.outputs, -1}).clone().requires_grad_());
  }
}

DepthNetwork DepthNetwork::BuiltIn() { return Parse(BuiltInDepth()); }

DepthNetwork DepthNetwork::Parse(std::string_view bytes) {
  SealedReader reader(bytes, kDepthSeal);
  DepthNetwork network(0);
  const torch::NoGradGuard no_gradients;
  for (torch::Tensor& layer : network.weights_) {
    const torch::Tensor values = torch::tensor(reader.TakeList<std::vector<float>>());
    if (values.numel() != layer.numel() || !values.isfinite().all().item<bool>())
      throw Error("the depth model is damaged, or has another shape");
    layer.copy_(values.view_as(layer));
  }
  return network;
}

std::string DepthNetwork::Serialize() const {
  SealedWriter writer;
  for (const torch::Tensor& layer : weights_)
    writer.PutList(std::span<const float>(layer.data_ptr<float>(), layer.numel()));
  return writer.Sealed(kDepthSeal);
}

torch::Tensor DepthNetwork::Convolve(size_t layer, const torch::Tensor& x) const {
  const auto [inputs, outputs, side, stride, dilation] = kDepthShapes[layer];
  const torch::Tensor& weights = weights_[layer];
  return torch::conv2d(x, weights.slice(1, 0, -1).reshape({outputs, inputs, side, side}),
                       weights.select(1, -1).contiguous(), stride, side / 2 * dilation, dilation);
}

torch::Tensor DepthNetwork::Dense(size_t layer, const torch::Tensor& x) const {
  return torch::addmm(weights_[layer].select(1, -1), x.flatten(1),
                      weights_[layer].slice(1, 0, -1).t());
}

torch::Tensor DepthNetwork::InputOf(std::span<const DepthView> views) {
  const cv::Size size(2 * kDepthColumns, 2 * kDepthRows);
  torch::Tensor input = torch::empty({std::ssize(views), kInputs, size.height, size.width});
  auto values = input.accessor<float, 4>();
  for (int64_t i = 0; i < input.size(0); ++i) {
    cv::Mat small;
    cv::resize(views[i].rgb, small, size, 0, 0, cv::INTER_AREA);
    const Eigen::Matrix3f rays =
        Resized(views[i].intrinsics, views[i].rgb.size(), size).inverse().cast<float>();
    for (int y = 0; y < size.height; ++y) {
      for (int x = 0; x < size.width; ++x) {
        for (int c = 0; c < 3; ++c)
          values[i][c][y][x] = std::sqrt(static_cast<float>(small.at<cv::Vec3b>(y, x)[c])) / 4 - 2;
        const Eigen::Vector3f ray = rays * Eigen::Vector3i(x, y, 1).cast<float>();
        values[i][3][y][x] = 2 * ray.x();
        values[i][4][y][x] = 8 * ray.dot(views[i].down.cast<float>());
      }
    }
  }
  return input;
}

DepthNetwork::Condition DepthNetwork::Read(const torch::Tensor& input) const {
  const auto step = [this](size_t layer, const torch::Tensor& x) {
    return Convolve(layer, x).relu_();
  };
  const auto refined = [&](size_t layer, const torch::Tensor& x) { return x + step(layer, x); };
  const torch::Tensor level1 = step(kDown1, input);
  const torch::Tensor level2 = refined(kMore2, step(kDown2, level1));
  const torch::Tensor level3 = refined(kMore3, step(kDown3, level2));
  torch::Tensor x = refined(kMore4, step(kDown4, level3));
  x = refined(kWide4, x + Convolve(kScene, x.mean({2, 3}, true)));
  x = step(kUp3, Enlarged(Convolve(kTop4, x), 2) + Convolve(kSide3, level3));
  x = step(kUp2, Enlarged(x, 2) + level2);
  const torch::Tensor heads = Convolve(kHeads, step(kUp1, Enlarged(x, 2) + level1));
  return {heads.narrow(1, 0, 1) + kUsualLogDepth, heads.narrow(1, 1, 1) - 2,
          2 * heads.narrow(1, 2, kGates).sigmoid()};
}

torch::Tensor DepthNetwork::Encode(const Condition& condition, const torch::Tensor& errors,
                                   const torch::Tensor& is_measured) const {
  const auto pooled = [](const torch::Tensor& x) {
    return torch::avg_pool2d(x, kDepthRows / kCodeRows);
  };
  const torch::Tensor cells = pooled(condition.gates * errors) / (pooled(is_measured) + 0.1);
  return Dense(kPosterior, Dense(kEncode, 5 * cells).relu_());
}

torch::Tensor DepthNetwork::Decode(const Condition& condition, const torch::Tensor& codes) const {
  constexpr double kGain = 0.03;
  const torch::Tensor cells = codes.mm(weights_[kDecode].slice(1, 0, -1).t());
  const torch::Tensor fields =
      Enlarged(kGain * cells.view({-1, kGates, kCodeRows, kCodeColumns}), kDepthRows / kCodeRows);
  return (condition.gates * fields).sum(1, true);
}

DepthBasis DepthNetwork::Predict(const DepthView& view) const {
  const torch::NoGradGuard no_gradients;
  const torch::Tensor input = InputOf({&view, 1});
  Condition condition = Read(input);
  // The mirror image gives a second opinion.
  torch::Tensor mirrored = input.flip(3);
  mirrored.select(1, 3).neg_();
  condition.mean = (condition.mean + Read(mirrored).mean.flip(3)) / 2;
  const auto matrix = [](const torch::Tensor& maps) -> Eigen::MatrixXf {
    return Eigen::MatrixXf::Map(maps.contiguous().data_ptr<float>(), kDepthPixels, maps.size(0));
  };
  return {matrix(condition.mean), matrix(Decode(condition, torch::eye(kCodeSize))),
          matrix(condition.log_spread.exp())};
}

}  // namespace cairn
