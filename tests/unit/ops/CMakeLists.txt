laketend_tests(ops laketend_ops)
