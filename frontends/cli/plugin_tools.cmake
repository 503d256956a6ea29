# `tenon compare` and `tenon new-plugin`.
target_sources(tenon_cli PRIVATE
  cli/compare/difference.cc
  cli/compare/piece.cc
  cli/compare/search.cc
  cli/compare/watched_run.cc
  cli/compare_command.cc
  cli/new_plugin_command.cc)

# The files of a new plugin's project become rows of a table in the command.
block()
  set(folder "${PROJECT_SOURCE_DIR}/plugin_api/new_plugin")
  set(table "${CMAKE_CURRENT_BINARY_DIR}/new_plugin_files.inc")
  file(WRITE "${table}.new" "")
  foreach(name CMakeLists.txt README.md plugin.cc pyproject.toml)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${folder}/${name}")
    file(READ "${folder}/${name}" contents)
    file(APPEND "${table}.new" "ProjectFile{\"${name}\", R\"file(${contents})file\"},\n")
  endforeach()
  file(COPY_FILE "${table}.new" "${table}" ONLY_IF_DIFFERENT)
  set_source_files_properties(cli/new_plugin_command.cc PROPERTIES
    INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}")

  # So that the linter and editors know how to compile the project's source.
  add_library(tenon_new_plugin OBJECT EXCLUDE_FROM_ALL "${folder}/plugin.cc")
  target_link_libraries(tenon_new_plugin PRIVATE Tenon::plugin_api)
  target_compile_definitions(tenon_new_plugin PRIVATE PLUGIN_VERSION="0")
endblock()
