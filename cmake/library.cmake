# cairn::cairn, which programs that use the public API link. It needs only Eigen's headers.
add_library(cairn_shared SHARED)
foreach(folder ${CAIRN_LIBRARY_FOLDERS})
  target_sources(cairn_shared PRIVATE $<TARGET_OBJECTS:cairn_${folder}>)
endforeach()
target_link_libraries(cairn_shared PUBLIC cairn_api PRIVATE cairn_slam)
set_target_properties(cairn_shared PROPERTIES OUTPUT_NAME cairn EXPORT_NAME cairn
  LINKER_LANGUAGE CXX SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
add_library(cairn::cairn ALIAS cairn_shared)

include(CMakePackageConfigHelpers)
configure_file(cmake/cairn-config.cmake.in cairn-config.cmake @ONLY)
write_basic_package_version_file(cairn-config-version.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS cairn_shared cairn_api EXPORT cairn-targets COMPONENT dev)
install(DIRECTORY include/cairn TYPE INCLUDE COMPONENT dev)
install(EXPORT cairn-targets NAMESPACE cairn:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/cairn
  COMPONENT dev)
install(FILES ${PROJECT_BINARY_DIR}/cairn-config.cmake ${PROJECT_BINARY_DIR}/cairn-config-version.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/cairn COMPONENT dev)
