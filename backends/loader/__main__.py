"""`python -m baked doctor | login | tools`: the commands that reach this artifact's servers."""

from ._runtime.commands.main import main

if __name__ == "__main__":
    raise SystemExit(main())
