laketend_tests(sql laketend_sql)
