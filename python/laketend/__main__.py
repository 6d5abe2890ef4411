"""`python -m laketend` is the `laketend` command."""

import os
import sys

from laketend import program_path

os.execv(program_path(), ["laketend", *sys.argv[1:]])
