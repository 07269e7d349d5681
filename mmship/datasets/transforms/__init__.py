"""Registered pipeline transforms."""
