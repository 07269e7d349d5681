"""Simulated scenes, occlusion and weather, as plain seeded functions."""
