"""
Test any table of coordinates
=============================

Usage: ``python table_of_coordinates.py FILE [XMIN XMAX YMIN YMAX [ZMIN ZMAX]]``

The numbers give the window in which the points were observed. Without them, the test is
conditional on the points' bounding box.
"""

# %%
import argparse

from sktda_rank import Box, RankCSRTest
from sktda_rank.io import read_patterns

parser = argparse.ArgumentParser(description="Test a table of coordinates for randomness.")
parser.add_argument("file")
parser.add_argument("limits", nargs="*", type=float, help="XMIN XMAX YMIN YMAX [ZMIN ZMAX]")
arguments = parser.parse_args()

window = Box(arguments.limits[::2], arguments.limits[1::2]) if arguments.limits else None
patterns = read_patterns(arguments.file)
for result in RankCSRTest(window=window, random_state=0).fit(patterns).test(patterns):
    print(result)
