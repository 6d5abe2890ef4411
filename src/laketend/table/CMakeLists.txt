laketend_layer(table PUBLIC laketend_parquet PRIVATE nlohmann_json::nlohmann_json)
