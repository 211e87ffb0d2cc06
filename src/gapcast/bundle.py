"""Where the Snakefile, the scripts, the templates and the example studies are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries the workflow inside the package; a checkout has it at its root.
WORKFLOW = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]
