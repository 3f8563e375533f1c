"""The first step of a pipeline: samples to persistence diagrams."""
