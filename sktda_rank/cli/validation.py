"""How well the leading components tell labels apart."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from sktda_rank._typing import ObjectArray
from sktda_rank.cli.output import Record


def cross_validate(
    pipeline: Pipeline,
    diagrams: ObjectArray,
    labels: Sequence[str],
    sources: Sequence[str],
    n_folds: int,
    seed: int,
) -> tuple[Record, list[str]]:
    """Give a summary, and the label predicted for each pattern while it was held out."""
    counts = Counter(labels)
    files_per_label = Counter(label for label, _ in set(zip(labels, sources, strict=True)))
    # Frames of one trajectory are alike, so they would vouch for each other across folds.
    by_file = min(files_per_label.values()) > 1
    n_folds = min(n_folds, *(files_per_label if by_file else counts).values())
    splitter = StratifiedGroupKFold(n_folds, shuffle=True, random_state=seed)
    folds = list(splitter.split(diagrams, labels, sources if by_file else np.arange(len(labels))))

    vectorizer, pca = clone(pipeline)
    pca.n_components = min(pca.n_components, *(len(train) - 1 for train, _ in folds))
    model = make_pipeline(vectorizer, pca, StandardScaler(), LogisticRegression(max_iter=1000))
    predicted = cross_val_predict(model, diagrams, np.array(labels), cv=folds)
    summary = {
        "accuracy": float(np.mean(predicted == np.array(labels))),
        "baseline": max(counts.values()) / len(labels),
        "folds": n_folds,
        "held_out": "files" if by_file else "frames",
    }
    return summary, predicted.tolist()


def validation_text(summary: Record) -> str:
    """Put the summary into words."""
    text = (
        f"Cross-validated accuracy: {summary['accuracy']:.1%} in {summary['folds']} folds. "
        f"Always guessing the commonest label gives {summary['baseline']:.1%}."
    )
    if summary["held_out"] == "frames":
        text += (
            " Some label has only one file, so frames of the same file were used to train and to "
            "test. If they are correlated, this accuracy is too high."
        )
    return text
