cairn_library(slam
  SOURCES back_end.cc degeneracy.cc facades.cc front_end.cc label_agreement.cc localizer.cc merge.cc
          motion_model.cc odometry.cc plumb_line.cc preprocessor.cc recognizers.cc
          self_calibration.cc slam.cc
  PUBLIC cairn_export TBB::tbb)
