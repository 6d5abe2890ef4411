laketend_layer(cluster PUBLIC laketend_parquet)

# Their loops vectorize.
set_source_files_properties(leaf_rows.cc keyed_rows.cc PROPERTIES COMPILE_OPTIONS -O3)
