# `tenon explain --html`. Its style sheet becomes a string in the command.
target_sources(tenon_cli PRIVATE cli/page/lanes.cc cli/page/page.cc)

block()
  set(sheet "${CMAKE_CURRENT_LIST_DIR}/page.css")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${sheet}")
  file(READ "${sheet}" style)
  file(CONFIGURE OUTPUT page_style.inc CONTENT "R\"css(@style@)css\"\n" @ONLY)
  set_source_files_properties(cli/page/page.cc PROPERTIES
    INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}")
endblock()
