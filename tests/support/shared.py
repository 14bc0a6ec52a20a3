"""Real Phoronix result files, which belong to others and so lie beside the checkout."""

import pytest
from support.playbooks import CHECKOUT

PHORONIX = CHECKOUT.parent / "shared/data/pts"
needs_phoronix_files = pytest.mark.skipif(not PHORONIX.is_dir(), reason=f"{PHORONIX} is not there")
