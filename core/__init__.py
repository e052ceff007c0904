"""Scans, survey files, the model file, the localizer and the tracker: all that a gateway computes."""
