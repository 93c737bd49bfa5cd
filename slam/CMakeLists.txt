cairn_library(slam
  SOURCES back_end.cc facades.cc front_end.cc label_agreement.cc odometry.cc preprocessor.cc
          recognizers.cc self_calibration.cc slam.cc
  PUBLIC cairn_loop TBB::tbb)

# What programs that use the public API link.
add_library(cairn::cairn ALIAS cairn_slam)
