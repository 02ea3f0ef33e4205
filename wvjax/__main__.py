"""`python -m wvjax`"""

import sys

from wvjax.cli import main

sys.exit(main())
