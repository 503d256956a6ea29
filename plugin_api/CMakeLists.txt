# The plugin kit. It configures as part of Tenon or alone, and needs no compiler or library.
cmake_minimum_required(VERSION 3.25)

# The kit's version is that of the ABI.
set(header "${CMAKE_CURRENT_SOURCE_DIR}/include/tenon/plugin.h")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
file(STRINGS "${header}" defines REGEX "^#define TENON_ABI_(MAJOR|MINOR) ")
string(REGEX REPLACE ".*MAJOR ([0-9]+).*MINOR ([0-9]+).*" "\\1.\\2" abi_version "${defines}")
project(TenonPlugin VERSION ${abi_version} LANGUAGES NONE)

add_library(tenon_plugin_api INTERFACE)
add_library(Tenon::plugin_api ALIAS tenon_plugin_api)
target_include_directories(tenon_plugin_api INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}/include")

include(cmake/TenonAddPlugin.cmake)

# The package's files hold no absolute path. They are laid out in the build tree, which is then a
# prefix too, and installed from there.
set(package share/cmake/TenonPlugin)
set(pkg_config share/pkgconfig/tenon-plugin.pc)
foreach(file TenonPluginConfig.cmake TenonAddPlugin.cmake exports.map)
  configure_file(cmake/${file} "${CMAKE_BINARY_DIR}/${package}/${file}" COPYONLY)
endforeach()
include(CMakePackageConfigHelpers)
write_basic_package_version_file("${CMAKE_BINARY_DIR}/${package}/TenonPluginConfigVersion.cmake"
  COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
configure_file(cmake/tenon-plugin.pc.in "${CMAKE_BINARY_DIR}/${pkg_config}" @ONLY)
if(NOT EXISTS "${CMAKE_BINARY_DIR}/include")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/include" "${CMAKE_BINARY_DIR}/include" SYMBOLIC)
endif()

# A wheel puts the kit in the environment's prefix, which CMake finds through PATH.
set(prefix .)
if(SKBUILD)
  set(prefix "${SKBUILD_DATA_DIR}")
endif()
install(DIRECTORY include/ DESTINATION "${prefix}/include" COMPONENT plugin_kit)
install(DIRECTORY "${CMAKE_BINARY_DIR}/${package}/" DESTINATION "${prefix}/${package}" COMPONENT plugin_kit)
install(FILES "${CMAKE_BINARY_DIR}/${pkg_config}" DESTINATION "${prefix}/share/pkgconfig" COMPONENT plugin_kit)
