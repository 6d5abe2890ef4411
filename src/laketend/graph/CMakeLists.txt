laketend_layer(graph
  PUBLIC laketend_table
  PRIVATE laketend_lance nlohmann_json::nlohmann_json)
