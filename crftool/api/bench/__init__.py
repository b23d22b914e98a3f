"""Measuring what unigram and bigram features cost."""
