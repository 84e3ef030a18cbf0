"""`python -m swaysim`."""

from swaysim.cli import main

if __name__ == "__main__":
    main()
