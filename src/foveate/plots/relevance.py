"""Figures about a classifier and its features."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from scipy.cluster import hierarchy

from foveate.plots.scanpaths import INK
from foveate.scanpath import Floats

BLUE, ORANGE, GREEN = "#0072b2", "#e69f00", "#009e73"


def clusters_figure(names: Sequence[str], correlations: Floats, linkage: Floats, threshold: float) -> Figure:
    figure = Figure(figsize=(11, 5.6), layout="constrained")
    tree, heat = figure.subplots(1, 2, width_ratios=[1, 1.2])
    drawn = hierarchy.dendrogram(
        linkage,
        labels=list(names),
        color_threshold=threshold,
        orientation="right",
        above_threshold_color=INK,
        ax=tree,
        leaf_font_size=9,
    )
    tree.axvline(threshold, color=INK, linestyle=":")
    tree.set(title=f"Clusters of features (t = {threshold:g})", xlabel="Ward distance")
    order = drawn["leaves"][::-1]
    image = heat.imshow(correlations[np.ix_(order, order)], "RdBu_r", vmin=-1, vmax=1)
    heat.set_xticks(range(len(order)), [names[index] for index in order], rotation=90, fontsize=8)
    heat.set_yticks(range(len(order)), [names[index] for index in order], fontsize=8)
    heat.set_title("Spearman correlation")
    figure.colorbar(image, shrink=0.8)
    return figure


def importance_figure(panels: Mapping[str, Mapping[str, Mapping[str, Sequence[float]]]]) -> Figure:
    """By panel, part of the split and feature: a mean and a deviation."""
    figure = Figure(figsize=(11, 4), layout="constrained")
    for axes, (title, parts) in zip(
        figure.subplots(1, len(panels), sharex=True), panels.items(), strict=True
    ):
        for offset, colour, (part, losses) in zip((-0.2, 0.2), (BLUE, ORANGE), parts.items(), strict=True):
            means, deviations = np.array(list(losses.values())).T
            axes.barh(np.arange(len(losses)) + offset, means, 0.4, xerr=deviations, color=colour, label=part)
            axes.set_yticks(range(len(losses)), list(losses))
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.invert_yaxis()
        axes.set(title=title, xlabel="loss of F1 when shuffled (mean and deviation)")
        axes.legend(frameon=False)
    return figure


def roc_figure(
    fpr: Floats, panels: Mapping[str, Floats], emphasise_fpr: float, suppress_tpr: float
) -> Figure:
    """Each panel has a row of true positive rates for each split."""
    figure = Figure(figsize=(9, 4.6), layout="constrained")
    for axes, (title, curves) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        axes.axvspan(0, emphasise_fpr, color=ORANGE, alpha=0.25, linewidth=0, label="emphasise")
        axes.axhspan(suppress_tpr, 1, color=GREEN, alpha=0.2, linewidth=0, label="suppress")
        axes.plot(fpr, curves.T, color=BLUE, linewidth=0.5, alpha=0.3)
        axes.plot(fpr, curves.mean(axis=0), color=BLUE, linewidth=2, label=f"mean of {len(curves)} splits")
        axes.plot([0, 1], [0, 1], ":", color=INK, label="chance")
        axes.set(
            title=title,
            xlabel="false positive rate",
            ylabel="true positive rate",
            xlim=(0, 1),
            ylim=(0, 1),
            aspect=1,
        )
        axes.legend(loc="lower right", frameon=False)
    return figure
