"""Model files: our own, CRF++'s, Wapiti's and CRFsuite's; and prepared word vectors."""
