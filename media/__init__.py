"""Decoding, pictures and clips."""
