cairn_library(sim
  SOURCES drive.cc imu.cc lap.cc lidar.cc mesh.cc places.cc props.cc simulator.cc town.cc
  PUBLIC cairn_io
  PRIVATE embree)
