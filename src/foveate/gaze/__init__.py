"""A tracker's file -> a recording -> fixations."""
