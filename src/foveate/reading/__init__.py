"""Fixations + layout -> which paragraphs a reader found relevant."""
