"""Training the networks that ship with prnuloc. Run ``python -m training --help``."""
