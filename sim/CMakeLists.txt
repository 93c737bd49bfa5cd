cairn_library(sim
  SOURCES drive.cc lap.cc lidar.cc mesh.cc props.cc simulator.cc town.cc
  PUBLIC cairn_io
  PRIVATE embree)
