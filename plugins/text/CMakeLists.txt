find_package(PkgConfig REQUIRED)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
find_path(TENON_FARMHASH_INCLUDE_DIR farmhash.h REQUIRED)
find_library(TENON_FARMHASH_LIBRARY farmhash REQUIRED)
find_path(TENON_UNISTRING_INCLUDE_DIR unicase.h REQUIRED)
find_library(TENON_UNISTRING_LIBRARY unistring REQUIRED)

tenon_add_plugin(text
  characters.cc definitions.cc joining.cc numbers.cc patterns.cc plugin.cc splitting.cc tables.cc)
target_include_directories(tenon_text SYSTEM PRIVATE
  "${TENON_FARMHASH_INCLUDE_DIR}" "${TENON_UNISTRING_INCLUDE_DIR}")
target_link_libraries(tenon_text PRIVATE
  tenon_internal PkgConfig::re2 "${TENON_FARMHASH_LIBRARY}" "${TENON_UNISTRING_LIBRARY}")
install(TARGETS tenon_text LIBRARY DESTINATION lib/tenon)
