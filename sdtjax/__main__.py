"""`python -m sdtjax` is the `sdtjax` command."""

import sys

from sdtjax.cli import main

sys.exit(main())
