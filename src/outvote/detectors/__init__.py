"""Base detectors: forests, neighbours, distances and covariance."""
