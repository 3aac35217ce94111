"""Running a whole cohort: each case apart, resumably, with one summary."""
