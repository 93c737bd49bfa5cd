add_library(cairn_api INTERFACE)
target_include_directories(cairn_api INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(cairn_api INTERFACE cxx_std_20)
target_link_libraries(cairn_api INTERFACE Eigen3::Eigen)
