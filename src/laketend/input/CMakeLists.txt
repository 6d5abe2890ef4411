find_library(ICONV_LIBRARY iconv REQUIRED)

laketend_layer(input
  PUBLIC laketend_parquet
  PRIVATE Parquet::parquet_shared simdjson::simdjson ${ICONV_LIBRARY})
