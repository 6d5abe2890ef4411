laketend_layer(ops PUBLIC laketend_table PRIVATE PostgreSQL::PostgreSQL)
