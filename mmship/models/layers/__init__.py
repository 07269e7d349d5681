"""Blocks that work on one feature map."""
