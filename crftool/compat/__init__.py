"""Stand-ins for the Python packages of CRF++ and CRFsuite, and the scikit-learn estimator."""
