find_package(SQLite3 REQUIRED)

laketend_layer(iceberg
  PUBLIC laketend_table laketend_avro
  PRIVATE nlohmann_json::nlohmann_json PostgreSQL::PostgreSQL SQLite3::SQLite3)
