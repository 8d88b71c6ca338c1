"""The sections that every report has, and the table that `vacuabench run` prints."""
