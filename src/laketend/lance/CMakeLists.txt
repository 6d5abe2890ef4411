find_package(zstd REQUIRED)
find_library(LZ4_LIBRARY lz4 REQUIRED)

laketend_layer(lance
  PUBLIC laketend_table
  PRIVATE nlohmann_json::nlohmann_json roaring::roaring zstd::libzstd_shared ${LZ4_LIBRARY})

# Their loops vectorize.
set_source_files_properties(file/codecs/integers.cc file/format/levels.cc file/strand.cc
  PROPERTIES COMPILE_OPTIONS -O3)
