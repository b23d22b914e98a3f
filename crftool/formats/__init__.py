"""Model files: our own, CRF++'s and Wapiti's."""
