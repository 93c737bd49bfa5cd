add_library(cairn_api INTERFACE)
target_include_directories(cairn_api INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(cairn_api INTERFACE cxx_std_20)
# Otherwise a program that is built with -mavx would lay out Cairn's structs differently.
target_compile_definitions(cairn_api INTERFACE EIGEN_MAX_STATIC_ALIGN_BYTES=16)
target_link_libraries(cairn_api INTERFACE Eigen3::Eigen)
