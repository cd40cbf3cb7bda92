"""Gazeformer as published (Mondal et al., CVPR 2023)."""
