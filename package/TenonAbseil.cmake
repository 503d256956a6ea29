# Tenon's API passes Abseil's types, whose layout changes with the release and with the options in
# absl/base/options.h. The linker does not always notice, since a symbol's name leaves out the
# function's return type.

# What Tenon's headers use.
set(TENON_ABSEIL_PARTS status statusor strings)

# Reads the Abseil behind the target absl::status, whether it is installed or part of the project.
#
#   NAME            all that must agree between two builds, as text
#   NAME_release    0 for a version between releases
#   NAME_namespace
#   NAME_headers    the folder that holds absl/
function(tenon_describe_abseil name)
  get_target_property(folders absl::status INTERFACE_INCLUDE_DIRECTORIES)
  string(REGEX REPLACE "\\$<BUILD_INTERFACE:([^>]*)>" "\\1" folders "${folders}")
  unset(_tenon_headers)
  find_path(_tenon_headers absl/base/options.h PATHS ${folders}
    NO_CACHE NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
  if(NOT _tenon_headers)
    set(${name} "of an unknown release, with no headers in '${folders}'" PARENT_SCOPE)
    return()
  endif()

  set(release 0)
  file(STRINGS "${_tenon_headers}/absl/base/config.h" line REGEX "^#define ABSL_LTS_RELEASE_VERSION ")
  if(line MATCHES "([0-9]+)")
    set(release ${CMAKE_MATCH_1})
  endif()

  file(STRINGS "${_tenon_headers}/absl/base/options.h" options REGEX "^#define ABSL_OPTION_")
  set(namespace "")
  if(options MATCHES "USE_INLINE_NAMESPACE +1" AND options MATCHES "INLINE_NAMESPACE_NAME +([A-Za-z0-9_]+)")
    set(namespace ${CMAKE_MATCH_1})
  endif()
  # In C++20, both other values make them the standard library's types.
  string(REGEX MATCHALL "USE_STD_[A-Z_]+ +0" own_types "${options}")
  list(TRANSFORM own_types REPLACE "USE_STD_| +0" "")
  list(JOIN own_types ", " own_types)
  string(TOLOWER "${own_types}" own_types)
  if(own_types STREQUAL "")
    set(own_types none)
  endif()

  set(${name} "${release} (inline namespace: '${namespace}', own types: ${own_types})" PARENT_SCOPE)
  set(${name}_release ${release} PARENT_SCOPE)
  set(${name}_namespace "${namespace}" PARENT_SCOPE)
  set(${name}_headers "${_tenon_headers}" PARENT_SCOPE)
endfunction()
