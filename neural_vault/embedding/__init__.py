"""Samples to unit embeddings: front ends, the linear map and the networks."""
