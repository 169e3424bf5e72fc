"""Many inputs in, one folder of results out."""
