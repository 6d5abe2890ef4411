laketend_tests(harness laketend_ops laketend_delta laketend_iceberg Arrow::arrow_shared nlohmann_json::nlohmann_json)
