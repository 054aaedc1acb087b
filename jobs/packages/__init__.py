"""Versions of uploaded code, and the processes and jobs that run them."""
