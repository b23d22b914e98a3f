"""Pretrained word vectors: from published files to what a model keeps of them."""
