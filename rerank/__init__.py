"""Networks that rescore moments and move their boundaries. Knows tensors, not archives."""
