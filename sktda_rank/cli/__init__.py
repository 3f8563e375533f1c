"""The ``sktda-rank`` command. Needs the extra ``cli``."""

import sys
from collections.abc import Sequence

from sktda_rank._extras import require


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit code."""
    try:
        for module in ("click", "tqdm"):
            require(module, "cli")
    except ImportError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    from sktda_rank.cli.program import run

    return run(arguments)
