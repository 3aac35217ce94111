"""The CT pipeline: locate, enhance, smooth, trace, cut."""
