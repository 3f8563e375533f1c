"""The loop shared by the transformers that compute each sample's diagram on its own."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from sktda_rank._checks import check_dimensions, naming
from sktda_rank._typing import ObjectArray
from sktda_rank.diagram import Diagram
from sktda_rank.persistence.base import DiagramTransformer, diagrams_in_batches


class SamplewiseTransformer(DiagramTransformer, ABC, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Reads samples a batch at a time, computes them in parallel, and names the one that fails."""

    _noun: ClassVar[str]
    homology_dimensions: int | Sequence[int] | None
    n_jobs: int | None
    verbose: bool

    def transform(self, X: Any) -> ObjectArray:
        """Compute one `Diagram` for each sample.

        Parameters
        ----------
        X : iterable of samples
            They may differ in size. An iterator is read a batch at a time.

        Returns
        -------
        ndarray of Diagram, of shape (n_samples,)
        """
        return diagrams_in_batches(
            self._diagrams,
            X,
            self._each_sample(X),
            self._cost,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )

    def _diagrams(self, batch: list[tuple[int, Any]]) -> list[Diagram]:
        dimensions = check_dimensions(self.homology_dimensions)
        diagrams = []
        for index, sample in batch:
            with naming(self._noun, index):
                diagrams.append(self._diagram(sample, dimensions))
        return diagrams

    def _cost(self, sample: Any) -> int:
        """Give the work that a sample takes, comparable to a number of points."""
        return int(sample.size)

    @abstractmethod
    def _each_sample(self, X: Any) -> Iterator[Any]:
        """Check the samples one at a time."""

    @abstractmethod
    def _diagram(self, sample: Any, dimensions: tuple[int, ...] | None) -> Diagram:
        """Compute the diagram of a checked sample."""
