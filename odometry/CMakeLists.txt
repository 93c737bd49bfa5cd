cairn_library(odometry
  SOURCES degeneracy.cc motion_model.cc odometry.cc plumb_line.cc self_calibration.cc
  PUBLIC cairn_ndt)
