#pragma once

#include <memory>

#include "semantics/model.h"

namespace cairn {

// Inference in LibTorch, on a GPU where it has one. LibTorch takes long to load, so it lives in a
// module of its own, which is opened only on request.
class TorchScorer {
 public:
  virtual ~TorchScorer() = default;

  // A row of class scores for each voxel. Threads may call it at once.
  virtual std::vector<float> Score(const NetworkInput& input) const = 0;
};

// Throws if the module was not built.
std::unique_ptr<TorchScorer> LoadTorchScorer(const Model& model);

}  // namespace cairn

// The module's one entry point. The caller owns the result.
extern "C" cairn::TorchScorer* CairnNewTorchScorer(const cairn::Model& model);
