"""``python -m sktda_rank.cli``."""

from sktda_rank.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
