"""`python -m ragcanary.reference_impl`: the service as it is deployed, without drills."""

import sys

from ragcanary.reference_impl.errors import CannotStart
from ragcanary.reference_impl.service import deploy

if __name__ == "__main__":
    try:
        deploy()
    except CannotStart as error:
        print(f"ragcanary: {error}", file=sys.stderr)
        sys.exit(2)
