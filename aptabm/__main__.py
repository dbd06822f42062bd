"""`python -m aptabm`."""

from aptabm.cli import main

if __name__ == "__main__":
    main()
