cairn_library(io
  SOURCES config.cc files.cc model_files.cc npy_writer.cc number_table.cc option_table.cc
          pose_files.cc result_files.cc sequence.cc yaml_file.cc
  PUBLIC cairn_descriptors cairn_semantics
  PRIVATE yaml-cpp)
