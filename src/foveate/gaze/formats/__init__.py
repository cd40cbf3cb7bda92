"""One file for each maker of trackers. Each knows its own columns, units and marks of loss."""
