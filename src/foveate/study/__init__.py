"""A reading study: its file, each reader's order of trials, the calibration check and the saved data."""
