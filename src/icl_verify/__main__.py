import sys

from icl_verify.cli import main

sys.exit(main())
