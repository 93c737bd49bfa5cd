cairn_library(odometry
  SOURCES deskew.cc imu_check.cc imu_rate.cc inertial_motion.cc inertial_unit.cc odometry.cc
          other_odometry.cc predictor.cc scan_update.cc search.cc seeds.cc self_calibration.cc
          smooth_motion.cc state.cc verdict.cc
  PUBLIC cairn_ndt)
# Its small matrices take minutes to unroll at -O3, and its time goes to ndt/.
target_compile_options(cairn_odometry PRIVATE $<$<CONFIG:Release>:-O2>)
