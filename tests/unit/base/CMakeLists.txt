laketend_tests(base laketend_base)
