cairn_library(semantics
  SOURCES classes.cc familiarity.cc features.cc kernel_backend.cc kernels.cc model.cc network.cc
          pyramid.cc torch_module.cc
  PUBLIC cairn_ndt hwy::hwy
  PRIVATE TBB::tbb ${CMAKE_DL_LIBS})

# The hash makes a compiler cache see new weights.
set(model ${PROJECT_SOURCE_DIR}/models/pointnet.bin)
file(SHA1 ${model} model_hash)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${model})
set_source_files_properties(model.cc PROPERTIES
  COMPILE_DEFINITIONS "CAIRN_MODEL_FILE=\"${model}\";CAIRN_MODEL_HASH=${model_hash}")
