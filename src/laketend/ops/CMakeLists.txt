laketend_layer(ops
  PUBLIC laketend_table laketend_cluster
  PRIVATE laketend_delta nlohmann_json::nlohmann_json Parquet::parquet_shared PostgreSQL::PostgreSQL)

if(EXISTS ${PROJECT_SOURCE_DIR}/src/laketend/iceberg/open.cc)
  target_link_libraries(laketend_ops PRIVATE laketend_iceberg)
else()
  set_source_files_properties(open.cc PROPERTIES COMPILE_DEFINITIONS LAKETEND_WITHOUT_ICEBERG)
endif()
