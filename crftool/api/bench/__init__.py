"""What unigram and bigram features cost."""
