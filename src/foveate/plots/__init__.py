"""Figures of shared values. Nothing here knows a model."""

from foveate.plots.attention import attention_figure
from foveate.plots.comparison import comparison_figure
from foveate.plots.saving import check_figure_path, save_figure, write_figure
from foveate.plots.scanpaths import View, heat_layer, scanpath_figure
from foveate.plots.scores import scores_figure
from foveate.plots.traces import Trace, traces_figure

__all__ = [
    "Trace",
    "View",
    "attention_figure",
    "check_figure_path",
    "comparison_figure",
    "heat_layer",
    "save_figure",
    "scanpath_figure",
    "scores_figure",
    "traces_figure",
    "write_figure",
]
