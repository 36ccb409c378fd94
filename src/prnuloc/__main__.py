"""``python -m prnuloc``."""

from prnuloc.cli import main

if __name__ == "__main__":
    main()
