cairn_library(camera SOURCES image_places.cc images.cc PUBLIC cairn_io cairn_opencv)
if(NOT Torch_FOUND)
  return()
endif()

cairn_library(depth SOURCES depth_network.cc depth_trainer.cc PUBLIC cairn_depth_fusion cairn_training)
cairn_embed(depth_network.cc BuiltInDepth ${PROJECT_SOURCE_DIR}/models/depth.bin)
# Apart, because it needs no LibTorch.
cairn_library(depth_fusion SOURCES code_window.cc depth_files.cc depth_view.cc
  PUBLIC cairn_camera cairn_maps)
