laketend_layer(storage PUBLIC laketend_base)
