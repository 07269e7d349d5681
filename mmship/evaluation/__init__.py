"""Scores, model complexity and pictures of results."""
