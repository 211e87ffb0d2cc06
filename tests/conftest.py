"""Set before NumPy is imported: tests run side by side, and sums must not depend on threads."""

import os

for library in ("OMP", "OPENBLAS", "MKL"):
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")
