"""`python -m julei` is the `julei` command."""

from julei.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
