#include "training/sparse_convolution.h"

#include <torch/csrc/autograd/custom_function.h>

#include "training/torch_input.h"

namespace cairn {
namespace {

using Context = torch::autograd::AutogradContext;
using Tensors = torch::autograd::variable_list;

constexpr int64_t kTaps = 27;

torch::Tensor Narrowed(const torch::Tensor& x) { return x.is_cuda() ? x.to(torch::kBFloat16) : x; }

// Each sample's 27 rows, side by side.
torch::Tensor Unfold(const torch::Tensor& x, const torch::Tensor& around) {
  const torch::Tensor padded = torch::constant_pad_nd(Narrowed(x), {0, 0, 0, 1});
  return padded.index_select(0, around.view(-1)).view({x.size(0), -1});
}

// Being neighbours is mutual, so the gradient is a convolution with the mirrored weights. That
// needs no scattered sums, and the unfolded rows need not be kept.
struct Convolution : torch::autograd::Function<Convolution> {
  // NOLINTBEGIN(readability-identifier-naming): LibTorch calls these by name.
  static torch::Tensor forward(Context* context, const torch::Tensor& x,
                               const torch::Tensor& around, const torch::Tensor& weights) {
    context->save_for_backward({x, around, weights});
    return Unfold(x, around).mm(Narrowed(weights)).to(x.scalar_type());
  }

  static Tensors backward(Context* context, const Tensors& gradients) {
    const Tensors saved = context->get_saved_variables();
    const torch::Tensor& x = saved[0];
    const int64_t inputs = x.size(1);
    const torch::Tensor unfolded = Unfold(gradients[0], saved[1]);
    const torch::Tensor mirrored = Narrowed(saved[2]).view({kTaps, inputs, -1}).flip(0);
    const torch::Tensor of_x = unfolded.mm(mirrored.transpose(1, 2).reshape({-1, inputs}));
    const torch::Tensor of_weights =
        Narrowed(x).t().mm(unfolded).view({inputs, kTaps, -1}).transpose(0, 1).flip(0);
    return {of_x.to(x.scalar_type()), torch::Tensor(),
            of_weights.reshape(saved[2].sizes()).to(x.scalar_type())};
  }
  // NOLINTEND(readability-identifier-naming)
};

}  // namespace

torch::Tensor SamplesAround(const torch::Tensor& cells) {
  constexpr int64_t kStride = TorchInput::kCellStride;
  const torch::Tensor step = torch::arange(-1, 2, cells.options());
  const torch::Tensor steps = step + kStride * (step.view({3, 1}) + kStride * step.view({3, 1, 1}));
  const torch::Tensor wanted = cells.unsqueeze(1) + steps.view(-1);
  const auto [sorted, samples] = cells.sort();
  const torch::Tensor at = torch::searchsorted(sorted, wanted).clamp_max_(cells.size(0) - 1);
  return samples.take(at).masked_fill_(sorted.take(at) != wanted, cells.size(0));
}

torch::Tensor SparseConvolution(const torch::Tensor& x, const torch::Tensor& around,
                                const torch::Tensor& weights) {
  return Convolution::apply(x, around, weights);
}

}  // namespace cairn
