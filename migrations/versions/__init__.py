"""One revision a file, named NNNN_topic.py after its revision number."""
