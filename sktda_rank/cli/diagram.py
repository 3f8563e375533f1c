"""``sktda-rank diagram``."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from tempfile import SpooledTemporaryFile

import click

from sktda_rank.cli.inputs import Inputs, Sample
from sktda_rank.cli.options import dimensions_option, output_option, radii_option, with_inputs
from sktda_rank.cli.output import csv_line, whole_file
from sktda_rank.persistence.alpha import AlphaPersistence

HEADER = "source,frame,dimension,birth,death\n"


@click.command()
@with_inputs
@radii_option
@dimensions_option
@output_option("Write the CSV to this file instead.")
def diagram(inputs: Inputs, dimensions: list[int] | None, output: Path | None) -> int:
    """Print each pattern's persistence diagram as CSV.

    The columns are source, frame, dimension, birth and death. Births and deaths are ball radii
    in the data's unit, and a bar that never dies has the death inf.
    """
    if output and output.suffix.lower() == ".json":
        raise click.BadParameter("Bars are written as CSV, not JSON.", param_hint="--output")
    persistence = AlphaPersistence(dimensions)

    def bars_as_csv(sample: Sample) -> str:
        (result,) = persistence.transform([sample.pattern])
        start = csv_line([sample.source, sample.frame])[:-1]
        return "".join(
            f"{start},{k},{birth!r},{death!r}\n"
            for k, bars in result.bars.items()
            for birth, death in bars.tolist()
        )

    def write_if_whole(frames: Iterator[str]) -> None:
        # On disk, so that a long trajectory's bars do not pile up in memory.
        with SpooledTemporaryFile(2**20, "w+", encoding="utf-8", newline="") as held:
            for text in frames:
                held.write(text)
            held.seek(0)
            shutil.copyfileobj(held, stream)

    with whole_file(output) if output else nullcontext(sys.stdout) as stream:
        stream.write(HEADER)
        inputs.analyse(bars_as_csv, write_if_whole)
    return inputs.exit_code
