"""Data sets, their file formats, transforms and synthesis."""
