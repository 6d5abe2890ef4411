laketend_tests(input laketend_input)
