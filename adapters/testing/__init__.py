"""The test suite that every adapter passes. Subclass what fits, and override its fixtures."""

import pytest

pytest.register_assert_rewrite(f"{__name__}.stacks", f"{__name__}.stores")

from ragcanary.adapters.testing.bench import Bench, Sample  # noqa: E402
from ragcanary.adapters.testing.lines import DirectLine  # noqa: E402
from ragcanary.adapters.testing.stacks import StackTests  # noqa: E402
from ragcanary.adapters.testing.stores import Backend, ListingTests, StoreTests  # noqa: E402

__all__ = ["Backend", "Bench", "DirectLine", "ListingTests", "Sample", "StackTests", "StoreTests"]
