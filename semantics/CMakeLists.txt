cairn_library(semantics
  SOURCES classes.cc familiarity.cc features.cc kernel_backend.cc kernels.cc model.cc network.cc
          pyramid.cc torch_module.cc
  PUBLIC cairn_ndt hwy::hwy TBB::tbb
  PRIVATE ${CMAKE_DL_LIBS})

cairn_embed(model.cc BuiltInModel ${PROJECT_SOURCE_DIR}/models/pointnet.bin)
cairn_embed(model.cc OpenModel ${PROJECT_SOURCE_DIR}/models/open.bin)
cairn_kernels(kernels.cc)
