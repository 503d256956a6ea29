set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/samples")

foreach(sample digits guarantee_const load_plugin select_device tf32_precision)
  add_executable(${sample} ${sample}/${sample}.cc)
  target_link_libraries(${sample} PRIVATE Tenon::tenon)
endforeach()

# The samples that fetch models. One whose libraries are missing is left out.
find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CURL QUIET)
find_package(OpenSSL QUIET COMPONENTS Crypto)
find_path(TENON_STB_INCLUDE_DIR stb_image_resize.h PATH_SUFFIXES stb)
find_library(TENON_STB_LIBRARY stb)
find_path(TENON_UNISTRING_INCLUDE_DIR unicase.h)
find_library(TENON_UNISTRING_LIBRARY unistring)

if(CURL_FOUND AND OpenSSL_FOUND)
  add_library(samples_common STATIC common/hub.cc)
  target_include_directories(samples_common PUBLIC common)
  target_link_libraries(samples_common
    PUBLIC Tenon::tenon CLI11::CLI11 absl::strings absl::str_format
    PRIVATE CURL::libcurl OpenSSL::Crypto)
endif()

if(TARGET samples_common AND TENON_STB_INCLUDE_DIR AND TENON_STB_LIBRARY)
  add_executable(classify_image classify_image/classify_image.cc classify_image/resnet.cc)
  target_include_directories(classify_image SYSTEM PRIVATE "${TENON_STB_INCLUDE_DIR}")
  target_link_libraries(classify_image PRIVATE
    samples_common nlohmann_json::nlohmann_json "${TENON_STB_LIBRARY}")
else()
  message(NOTICE "The sample classify_image is left out: it needs libcurl, OpenSSL and stb.")
endif()

if(TARGET samples_common AND TENON_UNISTRING_INCLUDE_DIR AND TENON_UNISTRING_LIBRARY)
  add_executable(semantic_search semantic_search/semantic_search.cc semantic_search/word_pieces.cc)
  target_include_directories(semantic_search SYSTEM PRIVATE "${TENON_UNISTRING_INCLUDE_DIR}")
  target_link_libraries(semantic_search PRIVATE samples_common "${TENON_UNISTRING_LIBRARY}")
else()
  message(NOTICE
    "The sample semantic_search is left out: it needs libcurl, OpenSSL and libunistring.")
endif()

add_subdirectory(plugins)
