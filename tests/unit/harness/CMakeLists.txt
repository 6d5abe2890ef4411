laketend_tests(harness laketend_ops laketend_delta Arrow::arrow_shared nlohmann_json::nlohmann_json)
