"""The default model: a frozen open-vocabulary detector and a small trained gaze policy."""
