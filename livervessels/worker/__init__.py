"""The child process that runs the networks, and Slicer's handle on it."""
