laketend_layer(sql PUBLIC laketend_ops)
