// The vector kernels against plain arithmetic. These need nothing else, so they also run under
// qemu.

#include "descriptors/kernels.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <numeric>

#include "geometry/lie.h"
#include "ndt/pair_cost.h"
#include "semantics/kernels.h"
#include "util/random.h"

namespace cairn {
namespace {

using Eigen::Vector3f;

template <class Check>
void OnEveryInstructionSet(const Check& check) {
#ifdef HWY_COMPILE_ONLY_STATIC
  check();
#else
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
#endif
}

Vector3f RandomMean(Random& random, float reach) {
  return Vector3f::NullaryExpr([&] { return random.Around(reach); });
}

Symmetric3f AnyCovariance(Random& random) {
  return Outer(RandomMean(random, 0.5F)) + Outer(RandomMean(random, 0.2F)) +
         Symmetric3f(0.01F, 0, 0, 0.01F, 0, 0.01F);
}

TEST(PairCost, DerivativesEqualNumericOnes) {
  constexpr float kWidth = 4;
  constexpr double kStep = 2e-3;
  Random random(2);
  const Pose pose = Exp(Vector6d(0.4, -0.7, 0.2, 0.9, -0.3, 0.5));
  Pairs exact;
  Pairs noisy;
  for (int i = 0; i < 53; ++i) {
    const Vector3f mean = RandomMean(random, 3);
    Pair pair{mean, AnyCovariance(random),  pose.cast<float>() * mean, AnyCovariance(random),
              0,    random.Uniform(0.2F, 1)};
    exact.Add(pair);
    pair.target_mean += RandomMean(random, 0.3F);
    noisy.Add(pair);
  }
  OnEveryInstructionSet([&] {
    Vector6d gradient;
    Matrix6d hessian;
    for (int i = 0; i < 6; ++i) {
      const auto at = [&](const Pairs& pairs, double step) {
        return EvaluatePairs(pairs, pose * Exp(step * Vector6d::Unit(i)), kWidth);
      };
      gradient[i] = -kWidth / 2 * (at(noisy, kStep).score - at(noisy, -kStep).score) / (2 * kStep);
      // Without residuals, Gauss-Newton's Hessian is the true one.
      hessian.col(i) = (at(exact, kStep).gradient - at(exact, -kStep).gradient) / (2 * kStep);
    }
    EXPECT_TRUE(EvaluatePairs(noisy, pose, kWidth).gradient.isApprox(gradient, 2e-3));
    EXPECT_TRUE(EvaluatePairs(exact, pose, kWidth).hessian.isApprox(hessian, 2e-3));
  });
}

TEST(PlaceKernels, EqualPlainLoopsOnEveryInstructionSet) {
  Random random(1);
  std::vector<float> values(500);
  std::vector<uint8_t> image(1600);
  for (float& value : values) value = random.Around(1);
  for (uint8_t& pixel : image) pixel = random.Below(256);
  OnEveryInstructionSet([&] {
    std::array<float, 7> dots{};
    kernels::Dots(std::span(values).first(37), &values[100], 11, dots);
    for (size_t i = 0; i < dots.size(); ++i) {
      EXPECT_NEAR(dots[i], std::inner_product(&values[0], &values[37], &values[100 + 11 * i], 0.0),
                  1e-4);
    }
    const kernels::WindowSums sums = kernels::SumWindows(image.data(), 40, std::array{3U, 500U});
    for (size_t i = 0; i < sums.size(); ++i) {
      EXPECT_EQ(sums[i], image[3 + i / 16 * 40 + i % 16] + image[500 + i / 16 * 40 + i % 16]);
    }
  });
}

TEST(NetworkKernels, EqualEigensArithmetic) {
  using Matrix = Eigen::Matrix<float, -1, -1, Eigen::RowMajor>;
  Random random(3);
  const auto any = [&](int rows, int columns) -> Matrix {
    return Matrix::NullaryExpr(rows, columns, [&] { return random.Around(1); });
  };
  Matrix x = any(19, 48);
  x.block(0, 9, 11, 30).setZero();  // Whole tiles of zeros are skipped.
  const Matrix positions = any(19, 3);
  const Matrix weights = any(52, 48);
  const Groups groups{{0, 3, 4}, {5, 18, 0, 7}, {0.5F, 0.25F, 0.25F, 1}};
  OnEveryInstructionSet([&] {
    Matrix out(19, 48);
    kernels::Dense({&weights(51, 0), 0}, {{{x.data(), 48}, {positions.data(), 3}}}, weights.data(),
                   true, {out.data(), 48, 19});
    const Matrix sums =
        x.lazyProduct(weights.topRows(48)) + positions.lazyProduct(weights.middleRows(48, 3));
    EXPECT_TRUE(out.isApprox((sums.rowwise() + weights.row(51)).cwiseMax(0)));
    kernels::Recentre(x.data(), positions.data(), 2, weights.data(), {out.data(), 48, 19});
    EXPECT_TRUE(out.isApprox(x - 2 * positions.lazyProduct(weights.topRows(3))));
    kernels::Max(x.data(), groups, 0, {out.data(), 48, 2});
    EXPECT_EQ(out.row(0), x.row(5).cwiseMax(x.row(18)).cwiseMax(x.row(0)));
    kernels::Interpolate(x.data(), groups, 0, {out.data(), 48, 2});
    EXPECT_TRUE(out.row(0).isApprox(x.row(5) / 2 + x.row(18) / 4 + x.row(0) / 4));
    std::array<Label, 19> labels{};
    std::array<float, 19> confidences{};
    kernels::Decide({x.data(), 48}, 19, 9, labels.data(), confidences.data());
    for (int row = 0; row < 19; ++row) {
      int best = 0;
      const Eigen::ArrayXf odds = x.row(row).head(9).array().exp();
      EXPECT_NEAR(confidences[row], odds.maxCoeff(&best) / odds.sum(), 1e-4);
      EXPECT_EQ(labels[row], best);
    }
  });
}

}  // namespace
}  // namespace cairn
