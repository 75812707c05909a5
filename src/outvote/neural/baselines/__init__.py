"""The deep detectors that the ROBOD paper compares with."""
