"""Sizes of blocks."""
import math


def prefix_for(devices):
    return 32 - math.ceil(math.log2(devices * 1.5 + 5))
