"""`python -m racecourse` is the `racecourse` command."""

from racecourse.cli import main

if __name__ == "__main__":
    main()
