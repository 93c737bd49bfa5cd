# Apart, because `cairn segment --agree` must not load LibTorch.
cairn_library(label_agreement SOURCES label_agreement.cc PUBLIC cairn_slam)
# Only a small layer is trained, on Eigen.
cairn_library(place_training SOURCES netvlad_trainer.cc place_views.cc PUBLIC cairn_slam)
if(NOT Torch_FOUND)
  return()
endif()

cairn_library(training
  SOURCES augmentation.cc batches.cc dataset.cc initial_model.cc losses.cc optimizer.cc
          semantic3d.cc sparse_convolution.cc targets.cc torch_input.cc torch_network.cc trainer.cc
  PUBLIC cairn_eval cairn_place_training torch)

add_library(cairn-torch MODULE torch_scorer.cc)
target_link_libraries(cairn-torch PRIVATE cairn_settings cairn_training)
install(TARGETS cairn-torch DESTINATION ${CMAKE_INSTALL_LIBDIR}/cairn COMPONENT train)
