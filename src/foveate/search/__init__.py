"""Picture + target -> scanpaths."""
