"""The default method: its evidence, its fit and its calibration."""
