file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(laketend_test_support STATIC ${sources})
target_include_directories(laketend_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(laketend_test_support PUBLIC laketend_base GTest::gtest)
