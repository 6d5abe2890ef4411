# Builds the sources under the current folder as the static library laketend_<name>.
function(laketend_layer name)
  cmake_parse_arguments(arg "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/cli/(main|allocator)\\.cc$")
  add_library(laketend_${name} STATIC ${sources})
  target_include_directories(laketend_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(laketend_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  use_precompiled_headers(laketend_${name} library_headers)
endfunction()

# Builds the tests under the current folder as <name>_tests, linked with the remaining arguments.
function(laketend_tests name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE laketend_test_support GTest::gtest_main ${ARGN})
  use_precompiled_headers(${name}_tests test_headers)
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()
