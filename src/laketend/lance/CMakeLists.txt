find_package(zstd REQUIRED)
find_library(LZ4_LIBRARY lz4 REQUIRED)

laketend_layer(lance
  PUBLIC laketend_table
  PRIVATE nlohmann_json::nlohmann_json roaring::roaring zstd::libzstd_shared ${LZ4_LIBRARY})
