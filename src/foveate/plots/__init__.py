"""Figures of shared values. Nothing here knows a model."""

from foveate.plots.saving import check_figure_path, save_figure, write_figure
from foveate.plots.scanpaths import scanpath_figure

__all__ = ["check_figure_path", "save_figure", "scanpath_figure", "write_figure"]
