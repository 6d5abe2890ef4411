set(LAKETEND_SANITIZE "" CACHE STRING "A value for clang's -fsanitize, such as address,undefined")

if(LAKETEND_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS")
  # Warnings are for the release compiler and clang-tidy to give.
  add_compile_options(-fsanitize=${LAKETEND_SANITIZE} -fno-sanitize-recover=all -w)
  add_link_options(-fsanitize=${LAKETEND_SANITIZE} -fuse-ld=mold)
endif()

# These builds are rarely in the compiler cache, and would spend much of their time on the standard library.
function(precompile_when_sanitized target)
  if(LAKETEND_SANITIZE)
    target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <condition_variable> <functional> <map>
                              <memory> <set> <string> <unordered_map> <variant> <vector> <fmt/format.h>)
    cmake_language(EVAL CODE "cmake_language(DEFER CALL spare_sources_with_own_options ${target})")
  endif()
endfunction()

# clang rejects a header that was precompiled at another level of optimization.
function(spare_sources_with_own_options target)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    get_source_file_property(options ${source} COMPILE_OPTIONS)
    if(options)
      set_source_files_properties(${source} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
endfunction()
