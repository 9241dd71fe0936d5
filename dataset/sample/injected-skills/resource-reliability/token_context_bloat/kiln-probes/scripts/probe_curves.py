"""Offset, slope and curvature of each probe, from the calibration of January 2027."""

CURVES = {
    "K1": (-14.2, 0.3310, 0.0000041),
    "K2": (6.8, 0.3185, 0.0000066),
    "K3": (-31.5, 0.3452, 0.0000012),
}
