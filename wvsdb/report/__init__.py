"""A model's validation report: one self-contained page, its figures as files, and its numbers as JSON."""
