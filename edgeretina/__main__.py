"""`python -m edgeretina`, which is also how torchrun starts it."""

from edgeretina.cli import main

if __name__ == "__main__":
    main()
