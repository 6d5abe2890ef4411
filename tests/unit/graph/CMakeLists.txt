laketend_tests(graph laketend_graph)
