#include "camera/depth_trainer.h"

#include <fmt/format.h>

#include <numeric>
#include <opencv2/imgproc.hpp>

#include "camera/images.h"
#include "util/even_sample.h"

namespace cairn {
namespace {

constexpr size_t kViewsPerStep = 8;
// An image's pixels count as so many independent measurements, against the code's prior.
constexpr double kIndependentPixels = 300;

// Another camera at the same place: mirrored, rolled, zoomed and shifted. Its rays change with it.
void Reframe(DepthView& view, Random& random) {
  const Eigen::Matrix3d other_from_own =
      Eigen::AngleAxisd(random.Around(0.03F), Eigen::Vector3d::UnitZ()) *
      Eigen::Vector3d(random.Chance(0.5F) ? -1 : 1, 1, 1).asDiagonal().toDenseMatrix();
  const cv::Size size(2 * kDepthColumns, 2 * kDepthRows);
  Eigen::Matrix3d intrinsics = Resized(view.intrinsics, view.rgb.size(), size);
  const float zoom = 0.25F * random.Uniform() * random.Uniform();
  intrinsics.topLeftCorner<2, 2>() *= 1 + zoom;
  intrinsics(0, 2) += random.Around(zoom / 2) * size.width;
  intrinsics(1, 2) += random.Around(zoom / 2) * size.height;
  const Eigen::Matrix<double, 3, 2> by_rows =
      (intrinsics * other_from_own * view.intrinsics.inverse()).topRows<2>().transpose();
  cv::Mat warped;
  cv::warpAffine(view.rgb, warped, cv::Matx23d(by_rows.data()), size, cv::INTER_LINEAR,
                 cv::BORDER_REFLECT);
  view.rgb = warped;
  view.intrinsics = intrinsics;
  view.down = other_from_own * view.down;
  for (Eigen::Vector3f& point : view.points) point = other_from_own.cast<float>() * point;
}

// Another exposure, response, white balance and saturation.
void Recolour(cv::Mat& rgb, Random& random) {
  const float gamma = std::exp(random.Uniform(-0.35F, 0.55F));
  const float gain = gamma * std::exp(random.Uniform(-0.35F, 0.55F));
  cv::Mat table(1, 256, CV_8U);
  for (int i = 0; i < 256; ++i)
    table.at<uint8_t>(i) =
        cv::saturate_cast<uint8_t>(255 * gain * std::pow(static_cast<float>(i) / 255, gamma));
  cv::LUT(rgb, table, rgb);
  const float saturation = random.Uniform(0.2F, 1.5F);
  cv::Matx33f mix = saturation * cv::Matx33f::eye() + cv::Matx33f::all((1 - saturation) / 3);
  for (float& value : mix.val) value += random.Around(0.04F);
  cv::transform(rgb, rgb, mix);
}

// Gives most views an upright strip of the next. Real places are few, and this way none can be
// learnt by heart.
void SwapStrips(const torch::Tensor& input, const torch::Tensor& measured, Random& random) {
  for (int64_t i = 0; i + 1 < input.size(0); ++i) {
    if (random.Chance(0.3F)) continue;
    const auto width = static_cast<int64_t>(kDepthColumns * random.Uniform(0.15F, 0.5F));
    const auto first = static_cast<int64_t>(random.Below(kDepthColumns - width + 1));
    input[i].narrow(2, 2 * first, 2 * width).copy_(input[i + 1].narrow(2, 2 * first, 2 * width));
    measured[i].narrow(2, first, width).copy_(measured[i + 1].narrow(2, first, width));
  }
}

}  // namespace

DepthSource DepthSource::Read(const Path& folder, size_t most) {
  constexpr size_t kMostPoints = 12000;
  const cv::Size size(320, 100);
  const ImageFolder images(folder);
  const std::unique_ptr<Recording> scans = Recording::Open(folder);
  DepthSource source;
  for (size_t i = 0; i < scans->size(); i += (scans->size() + most - 1) / most) {
    const std::optional<size_t> image = images.Find(scans->Name(i));
    if (!image) continue;
    DepthView view = DepthView::Of(images.Read(*image), scans->ReadOrThrow(i).points);
    if (view.points.empty()) continue;
    DepthView& small = source.views.emplace_back();
    small.down = view.down;
    small.intrinsics = Resized(view.intrinsics, view.rgb.size(), size);
    cv::resize(view.rgb, small.rgb, size, 0, 0, cv::INTER_AREA);
    small.points = EvenSample(view.points, kMostPoints);
  }
  if (source.views.empty()) throw FileError(folder, "has no image with a scan of its name in view");
  source.share = std::sqrt(static_cast<float>(source.views.size()));
  return source;
}

DepthTrainer::DepthTrainer(const std::vector<DepthSource>& sources, DepthNetwork start,
                           const DepthTraining& options)
    : sources_(sources),
      options_(options),
      network_(std::move(start)),
      optimizer_(network_.weights()) {}

DepthView DepthTrainer::Draw(Random& random) const {
  float total = 0;
  for (const DepthSource& source : sources_) total += source.share;
  auto source = sources_.begin();
  for (float left = random.Uniform(0, total); source + 1 != sources_.end() && left > source->share;
       ++source)
    left -= source->share;
  const size_t index = random.Below(source->views.size());
  DepthView view = source->views[step_ < options_.first_steps ? index / 2 * 2 : index];
  Reframe(view, random);
  Recolour(view.rgb, random);
  return view;
}

DepthTrainer::Losses DepthTrainer::Step() {
  Random random(options_.seed, step_ + 1);
  std::vector<DepthView> views(kViewsPerStep);
  torch::Tensor measured = torch::empty({kViewsPerStep, 1, kDepthRows, kDepthColumns});
  for (size_t i = 0; i < views.size(); ++i) {
    views[i] = Draw(random);
    Eigen::ArrayXf::Map(measured.data_ptr<float>() + i * kDepthPixels, kDepthPixels) =
        views[i].MeasuredLogDepths();
  }
  const torch::Tensor input = DepthNetwork::InputOf(views);
  SwapStrips(input, measured, random);
  const torch::Tensor is_measured = measured.isfinite().to(torch::kFloat);
  const torch::Tensor count = is_measured.sum() + 1;
  const auto mean_of = [&](const torch::Tensor& values) {
    return (values * is_measured).sum() / count;
  };

  const DepthNetwork::Condition condition = network_.Read(input);
  const torch::Tensor errors = (measured.nan_to_num() - condition.mean) * is_measured;
  const torch::Tensor relative = mean_of((-errors).clamp_max(1).expm1().abs());
  torch::Tensor loss = 10 * (relative + 0.3 * mean_of(errors.abs()));
  Losses losses{relative.item<float>()};
  if (step_ >= options_.first_steps) {
    const torch::Tensor posterior = network_.Encode(condition, errors.detach(), is_measured);
    torch::Tensor mean = posterior.narrow(1, 0, kCodeSize);
    const torch::Tensor log_sigma = posterior.narrow(1, kCodeSize, kCodeSize).clamp(-5, 1);
    if (options_.normalizes_code) {
      const torch::Tensor centred = mean - mean.mean(0);
      mean = 0.9 * centred * (centred.square().mean(0) + 1e-4).rsqrt();
    }
    std::vector<float> noise(kViewsPerStep * kCodeSize);
    for (float& value : noise) value = random.Normal(1);
    const torch::Tensor codes = mean + log_sigma.exp() * torch::tensor(noise).view_as(mean);
    const torch::Tensor left = (errors.detach() - network_.Decode(condition, codes)).abs();
    const torch::Tensor kl =
        ((mean.square() + (2 * log_sigma).exp() - 1) / 2 - log_sigma).sum(1).mean();
    // Laplace's negative log likelihood.
    const torch::Tensor log_spread = condition.log_spread.clamp(-4, 1);
    loss = loss + mean_of(left * (-log_spread).exp() + log_spread) + kl / kIndependentPixels;
    losses.kl = kl.item<float>();
  }
  if (!std::isfinite(loss.item<float>()))
    throw Error(fmt::format("training diverged at step {}; lower --learning-rate", step_));
  loss.backward();
  optimizer_.Step(options_.learning_rate * ShareOfRate(step_++, options_.steps));
  return losses;
}

}  // namespace cairn
