find_package(Snappy REQUIRED)
find_package(zstd 1.5.7 REQUIRED)

laketend_layer(parquet
  PUBLIC laketend_codec_common Arrow::arrow_shared
  PRIVATE Parquet::parquet_shared Snappy::snappy zstd::libzstd)

# Their loops vectorize.
set_source_files_properties(format/rle.cc pages/entry_counts.cc pages/merge.cc pages/text_values.cc
  pages/values.cc write/shredder.cc
  PROPERTIES COMPILE_OPTIONS -O3)
